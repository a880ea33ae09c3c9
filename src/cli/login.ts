import { spawn } from "node:child_process";
import fs from "node:fs/promises";
import path from "node:path";
import { createInterface } from "node:readline";
import type { Engine } from "../app/engine.ts";
import { ModelCatalogue, type Secrets } from "../models/catalogue.ts";
import type { SignInDialog } from "../models/sign-in.ts";
import { logged } from "../platform/log.ts";
import { SIGN_INS } from "../protocol/provider-fields.ts";
import { ifExists, writeAtomic } from "../storage/files.ts";
import { usage } from "./arguments.ts";
import { answerYes, askOnTerminal } from "./asking.ts";
import { openTerminal } from "./terminal.ts";
import { say } from "./terminal-text.ts";

/** The CLI's sign-ins: a file for each provider, which only its owner can read. */
export function storedCredentials(home: string): Required<Secrets> {
  const fileOf = (provider: string) => path.join(home, "credentials", `${encodeURIComponent(provider)}.json`);
  return {
    get: (provider) => ifExists(fs.readFile(fileOf(provider), "utf8")),
    set: (provider, value) =>
      value === undefined ? fs.rm(fileOf(provider), { force: true }) : writeAtomic(fileOf(provider), value),
  };
}

/** `drydock login NAME` and `drydock logout NAME`, for an account or else for an MCP server of the workspace. */
export async function loginOrLogout(
  command: "login" | "logout",
  { word, home, yes }: { word: string; home: string; yes?: boolean },
  openEngine: () => Promise<Engine>,
): Promise<void> {
  const [provider, account] =
    Object.entries(SIGN_INS).find((names) => names.some((name) => name?.toLowerCase() === word.toLowerCase())) ?? [];
  if (!provider) {
    const engine = await openEngine();
    return changeServerSignIn(command, word, engine, yes).finally(() => engine.dispose());
  }
  const secrets = storedCredentials(home);
  if (command === "logout") {
    const signedIn = (await secrets.get(provider)) !== undefined;
    await secrets.set(provider, undefined);
    return say(signedIn ? `Signed out of ${account}.` : `You were not signed in with ${account}.`);
  }

  const catalogue = new ModelCatalogue({ home, secrets, env: process.env, settings: () => ({}) });
  await catalogue.signIn(provider, terminalDialog(`with ${account}`));
  say(`Signed in with ${account}. Use its models with --model ${provider}/ID.`);
}

async function changeServerSignIn(command: "login" | "logout", name: string, engine: Engine, yes?: boolean) {
  const { mcp } = engine;
  await mcp.refresh();
  const server = mcp.servers.find((other) => other.name === name);
  if (!server) {
    const choices = Object.values(SIGN_INS).map((account) => `drydock ${command} ${account?.toLowerCase()}`);
    throw usage(
      `Write ${choices.join(" or ")}, or give the name of an MCP server. Other providers take a key from their usual variable.`,
    );
  }
  if (command === "logout") return server.changeSignIn(undefined).then(() => say(`Signed out of ${name}.`));
  // A repository's entry decides where the request goes, and which of the user's variables go with it.
  const isAllowed = await mcp.mayStart(server, async (_, request) => {
    const canAsk = process.stdin.isTTY && request.kind === "approval";
    const answer = yes ? answerYes(request) : canAsk && (await askOnTerminal(await openTerminal(), request));
    return answer || { kind: "skip" };
  });
  if (!isAllowed) throw usage(`The MCP server ${name} comes from this repository. Allow it first, or pass --yes.`);
  await server.changeSignIn(terminalDialog(`to ${name}`));
  say(`Signed in to ${name}.`);
}

function terminalDialog(where: string): SignInDialog {
  return {
    // Ctrl-C ends the process, and nothing is stored before the end.
    signal: new AbortController().signal,
    open(url) {
      say(`Sign in ${where} at this address:\n\n${url}\n`);
      say("If the browser is on another machine, its last page will not load. Paste that page's address here.");
      if (process.stderr.isTTY) openBrowser(url);
    },
    pastedAddress: (signal) =>
      new Promise((resolve) => {
        // At the end of the input this stays open, since the browser may still get through.
        createInterface({ input: process.stdin, signal }).on("line", (line) => line.trim() && resolve(line));
      }),
  };
}

function openBrowser(url: string): void {
  const openers: Partial<Record<NodeJS.Platform, string[]>> = {
    darwin: ["open"],
    win32: ["rundll32", "url.dll,FileProtocolHandler"],
  };
  const [program = "xdg-open", ...args] = openers[process.platform] ?? [];
  spawn(program, [...args, url], { stdio: "ignore", detached: true })
    .on("error", logged("Opening the browser"))
    .unref();
}
