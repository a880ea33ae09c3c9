import fs from "node:fs/promises";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { allowSecrets, diagnose, formatDiagnosis } from "../app/doctor.ts";
import { Engine } from "../app/engine.ts";
import { LocalSource } from "../models/local/local-source.ts";
import { logError, setLogSink } from "../platform/log.ts";
import { codeOf, messageOf } from "../protocol/errors.ts";
import { drydockHome } from "../storage/home.ts";
import { findRipgrep } from "../workspace/ripgrep.ts";
import { type Invocation, parseInvocation, USAGE, usage } from "./arguments.ts";
import { answerYes, confirmDownload } from "./asking.ts";
import { deleteChat, listChats, showStorage, undoOrRedo } from "./history-commands.ts";
import { loginOrLogout, storedCredentials } from "./login.ts";
import { printDiff } from "./review.ts";
import { EXIT, runCommand } from "./run-command.ts";
import { loadSettings } from "./settings.ts";
import { say } from "./terminal-text.ts";

/** The families of error codes that mean a wrong flag, name or file rather than a failed run. */
const CONFIGURATION =
  /^(cli|settings|model|profile|command|message|workspace|file)\.|^chat\.(unknown|empty)|^storage\.newer/;

/** Returns the exit code. */
export async function runCli(argv: string[], packageUrl: URL): Promise<number> {
  if (process.env.DRYDOCK_LOG) setLogSink(say);
  try {
    return await dispatch(parseInvocation(argv), fileURLToPath(packageUrl));
  } catch (error) {
    logError("Running drydock", error);
    say(`drydock: ${messageOf(error)}`);
    return CONFIGURATION.test(codeOf(error) ?? "") ? EXIT.usage : EXIT.failed;
  }
}

async function dispatch(invocation: Invocation, installDir: string): Promise<number> {
  const { command, flags } = invocation;
  if (command === "help" || command === "version") {
    const manifest = await fs.readFile(path.join(installDir, "package.json"), "utf8");
    process.stdout.write(command === "help" ? USAGE : `${(JSON.parse(manifest) as { version: string }).version}\n`);
    return EXIT.completed;
  }
  // The proxy clients are large, so they load only for those who have a proxy.
  if (Object.entries(process.env).some(([name, value]) => value && /^(https?|all)_proxy$/i.test(name))) {
    (await import("../models/proxy.ts")).useProxies();
  }
  if (command === "login" || command === "logout") {
    const target = { word: invocation.prompt, home: drydockHome(process.env), yes: flags.yes };
    await loginOrLogout(command, target, () => openEngine(invocation, installDir));
    return EXIT.completed;
  }
  const engine = await openEngine(invocation, installDir);
  const tellRecoveries = () => {
    for (const note of engine.workspace.recovered.splice(0)) say(note);
  };
  try {
    tellRecoveries();
    if (command === "run") return await runCommand(engine, invocation);
    if (command === "diff") return await printDiff(engine, flags).then(() => EXIT.completed);
    if (command === "storage") return await showStorage(engine, flags);
    if (command === "doctor") return await doctor(engine, flags);
    if (command === "chats") return await (flags.delete ? deleteChat(engine, flags.delete) : listChats(engine, flags));
    return await undoOrRedo(engine, command, flags);
  } finally {
    await engine.dispose();
    tellRecoveries();
  }
}

async function doctor(engine: Engine, flags: Invocation["flags"]): Promise<number> {
  if (flags["allow-secrets"]) await allowSecrets(engine);
  const sections = await diagnose(engine);
  process.stdout.write(
    flags.json ? sections.map((section) => `${JSON.stringify(section)}\n`).join("") : formatDiagnosis(sections),
  );
  return EXIT.completed;
}

async function openEngine({ command, flags }: Invocation, installDir: string): Promise<Engine> {
  const { env } = process;
  const dir = path.resolve(flags.cwd ?? ".");
  if (!(await fs.stat(dir).catch(() => undefined))?.isDirectory()) throw usage(`--cwd ${dir} is not a folder.`);
  const home = drydockHome(env);
  // A slip in the settings must not stand in the way of an undo.
  const settings = command === "run" || command === "doctor" ? await loadSettings(home, flags) : {};
  return Engine.open({
    folders: [{ name: path.basename(dir), path: dir }],
    home,
    installDir,
    env,
    settings: () => settings,
    secrets: storedCredentials(home),
    ripgrep: () => findRipgrep(),
    sources: [
      new LocalSource({ home, installDir, env, confirm: async (question) => flags.yes || confirmDownload(question) }),
    ],
    autoAnswer: flags.yes ? answerYes : undefined,
  });
}
