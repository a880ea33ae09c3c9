import { existsSync } from "node:fs";
import path from "node:path";

export type Dialect = "posix" | "fish" | "powershell";

export interface UserShell {
  dialect: Dialect;
  file: string;
  args(command: string): string[];
}

const POSIX_SHELLS = new Set(["bash", "zsh", "sh", "dash", "ksh", "ash"]);

/**
 * The shell that commands run in: PowerShell on Windows, elsewhere `$SHELL`. One whose quoting rules we do not know
 * (csh, nu, nologin) gives way to bash, since neither quoting nor approvals would be sound in it.
 */
export function userShell(env: NodeJS.ProcessEnv = process.env, platform = process.platform): UserShell {
  if (platform === "win32") return powerShell(env);
  const file = env.SHELL ?? "";
  const name = path.basename(file);
  const args = (command: string) => ["-c", command];
  if ((name === "fish" || POSIX_SHELLS.has(name)) && existsSync(file)) {
    return { dialect: name === "fish" ? "fish" : "posix", file, args };
  }
  return { dialect: "posix", file: existsSync("/bin/bash") ? "/bin/bash" : "/bin/sh", args };
}

function powerShell(env: NodeJS.ProcessEnv): UserShell {
  const modern = path.win32.join(env.ProgramFiles ?? "C:\\Program Files", "PowerShell\\7\\pwsh.exe");
  const builtIn = path.win32.join(env.SystemRoot ?? "C:\\Windows", "System32\\WindowsPowerShell\\v1.0\\powershell.exe");
  const file = existsSync(modern) ? modern : builtIn;
  return {
    dialect: "powershell",
    file,
    args: (command) => [
      "-NoProfile",
      "-NonInteractive",
      // Windows PowerShell runs no scripts by default, and npm, npx and yarn are scripts. This is PowerShell 7's default.
      ...(file === builtIn ? ["-ExecutionPolicy", "RemoteSigned"] : []),
      "-Command",
      // Left alone, PowerShell writes in the console's code page and turns every failure into exit code 1.
      // Version 5.1 also takes a program's redirected standard error for a failure, whatever the program returned.
      `[Console]::OutputEncoding = [Text.Encoding]::UTF8\n${command}\nif (-not $?) { if ($LASTEXITCODE) { exit $LASTEXITCODE }; if ($Error[0].FullyQualifiedErrorId -notlike 'NativeCommandError*') { exit 1 }; exit 0 }`,
    ],
  };
}

/** `word` as one argument that the shell does not interpret. */
export function quoteWord(word: string, dialect: Dialect = userShell().dialect): string {
  // PowerShell splits a bare -a.b in two, and reads curly quotes as quotes.
  if (dialect === "powershell") return /^[a-z][\w./-]*$/i.test(word) ? word : `'${word.replace(/['‘’‚‛]/g, "$&$&")}'`;
  if (/^[\w./:+-]+$/.test(word)) return word;
  return dialect === "fish" ? `'${word.replace(/['\\]/g, "\\$&")}'` : `'${word.replaceAll("'", "'\\''")}'`;
}
