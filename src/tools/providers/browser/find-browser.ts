import { existsSync } from "node:fs";
import path from "node:path";
import { DrydockError } from "../../../protocol/errors.ts";

const ON_PATH = ["google-chrome", "google-chrome-stable", "chromium", "chromium-browser", "microsoft-edge"];
const MAC_APPS = ["Google Chrome", "Microsoft Edge", "Chromium"];
const WINDOWS_PROGRAMS = [
  "Google/Chrome/Application/chrome.exe",
  "Microsoft/Edge/Application/msedge.exe",
  "Chromium/Application/chrome.exe",
];

/** The program that DRYDOCK_BROWSER names, or else an installed Chrome, Edge or Chromium. */
export function findBrowser(env: NodeJS.ProcessEnv): string | undefined {
  const named = env.DRYDOCK_BROWSER;
  if (!named) return candidates(env).find((file) => existsSync(file));
  if (path.isAbsolute(named) && existsSync(named)) return named;
  throw new DrydockError(
    "preview.unavailable",
    `DRYDOCK_BROWSER is ${named}, which is not the full path of a program. Ask the user to correct or unset it.`,
  );
}

function candidates(env: NodeJS.ProcessEnv): string[] {
  // A relative entry would let a project supply the browser.
  const under = (dirs: (string | undefined)[], files: string[]) =>
    files.flatMap((file) => dirs.flatMap((dir) => (dir && path.isAbsolute(dir) ? path.join(dir, file) : [])));
  if (process.platform === "win32") {
    // A copy of the environment keeps the case of its names, and Git Bash writes these in capitals.
    const dirs = Object.keys(env).filter((name) => /^(ProgramFiles|ProgramFiles\(x86\)|LocalAppData)$/i.test(name));
    return under(
      dirs.map((name) => env[name]),
      WINDOWS_PROGRAMS,
    );
  }
  const onPath = under(env.PATH?.split(path.delimiter) ?? [], ON_PATH);
  if (process.platform !== "darwin") return onPath;
  const apps = MAC_APPS.map((name) => `Applications/${name}.app/Contents/MacOS/${name}`);
  return [...under(["/", env.HOME], apps), ...onPath];
}
