import { spawn } from "node:child_process";
import fs from "node:fs/promises";
import path from "node:path";
import { createInterface } from "node:readline";
import { ModelCatalogue, type Secrets } from "../models/catalogue.ts";
import { logged } from "../platform/log.ts";
import { SIGN_INS } from "../protocol/provider-fields.ts";
import { ifExists, writeAtomic } from "../storage/files.ts";
import { usage } from "./arguments.ts";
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

/** `drydock login ACCOUNT` and `drydock logout ACCOUNT`. */
export async function loginOrLogout(command: "login" | "logout", word: string, home: string): Promise<void> {
  const [provider, account] =
    Object.entries(SIGN_INS).find((names) => names.some((name) => name?.toLowerCase() === word.toLowerCase())) ?? [];
  if (!provider) {
    const choices = Object.values(SIGN_INS).map((name) => `drydock ${command} ${name?.toLowerCase()}`);
    throw usage(`Write ${choices.join(" or ")}. Other providers take a key from their usual variable.`);
  }
  const secrets = storedCredentials(home);
  if (command === "logout") {
    const signedIn = (await secrets.get(provider)) !== undefined;
    await secrets.set(provider, undefined);
    return say(signedIn ? `Signed out of ${account}.` : `You were not signed in with ${account}.`);
  }

  const catalogue = new ModelCatalogue({ home, secrets, env: process.env, settings: () => ({}) });
  await catalogue.signIn(provider, {
    // Ctrl-C ends the process, and nothing is stored before the end.
    signal: new AbortController().signal,
    open(url) {
      say(`Sign in with ${account} at this address:\n\n${url}\n`);
      say("If the browser is on another machine, its last page will not load. Paste that page's address here.");
      if (process.stderr.isTTY) openBrowser(url);
    },
    pastedAddress: (signal) =>
      new Promise((resolve) => {
        // At the end of the input this stays open, since the browser may still get through.
        createInterface({ input: process.stdin, signal }).on("line", (line) => line.trim() && resolve(line));
      }),
  });
  say(`Signed in with ${account}. Use its models with --model ${provider}/ID.`);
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
