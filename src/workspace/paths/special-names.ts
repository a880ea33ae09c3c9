import { readFileSync, statSync } from "node:fs";

// These match in any case on every disk: a checkout may later be used on one that folds case.

const ENV_FILE = /^\.env($|[.\-_]|rc$)|\.env$/i;
const ENV_TEMPLATE = /(^|[.\-_])(example|sample|template|tmpl|dist|defaults|schema)($|\.)|\.d\.ts$/i;
const KEY_FILE = /\.(pem|key|p8|p12|pfx|ppk|jks|keystore)$|^id_(rsa|dsa|ecdsa|ed25519)[\w-]*$/i;
const CREDENTIALS = /(^|\/)([._]netrc|\.pgpass|\.pypirc|\.git-credentials|\.aws\/credentials)$/i;
const SETTINGS_FILE =
  /(^|\/)(\.npmrc|\.yarnrc(\.yml)?|bunfig\.toml|pip\.(conf|ini)|\.gitmodules|\.git\/(modules\/.+\/)?(config|FETCH_HEAD))$/i;
/** A value that names a variable, as in `_authToken=${NPM_TOKEN}`, is no token. Nor is the user in `ssh://git@host`. */
const TOKEN =
  /(_auth|token|password|AuthIdent|extraheader)("?[ \t]*[=:][ \t]*|" +)["']?(?![$"'=])\S|:\/\/([^/\s:@]*:(?!\$)[^/\s]+|[\w-]{20,})@/i;
const MAX_SETTINGS_BYTES = 2 ** 20;

/** Files that usually hold keys or passwords. */
export function isSecret(file: string): boolean {
  const name = file.slice(file.lastIndexOf("/") + 1);
  return (ENV_FILE.test(name) && !ENV_TEMPLATE.test(name)) || KEY_FILE.test(name) || CREDENTIALS.test(file);
}

/** Settings that most projects keep in the open, and some put a token in. */
export function mayHoldToken(file: string): boolean {
  return SETTINGS_FILE.test(file);
}

/** Whether this is such a file, with a token or password written out in it. One that cannot be read counts. */
export function holdsToken(absolute: string): boolean {
  if (!mayHoldToken(absolute.replaceAll("\\", "/"))) return false;
  try {
    const stats = statSync(absolute, { throwIfNoEntry: false });
    if (!stats?.isFile()) return false;
    // Without its zero bytes, UTF-16 reads like any other text.
    return stats.size > MAX_SETTINGS_BYTES || TOKEN.test(readFileSync(absolute, "latin1").replaceAll("\0", ""));
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== "ENOTDIR";
  }
}

/** Also the spellings that NTFS and HFS+ take for ".git". */
export function isInGit(file: string): boolean {
  const visible = file.replace(/[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]/g, "");
  return /(^|\/)(\.git|git~1)[. ]*($|[/:])/i.test(visible);
}

/** Files that decide what the agent or the editor may do, so a change to one asks in every review mode. */
export function isProtected(file: string): boolean {
  return /(^|\/)(\.drydock|\.drydockignore|\.vscode|\.mcp\.json|\.cursor\/mcp\.json|\.claude\/(hooks|settings(\.local)?\.json))($|\/)/i.test(
    file,
  );
}

/** The protected files that a link may have put under another name. */
export const PROTECTED_NAMES = [
  ".claude/hooks",
  ".claude/settings.json",
  ".claude/settings.local.json",
  ".cursor/mcp.json",
  ".drydock",
  ".drydock/checks.json",
  ".drydock/mcp.json",
  ".drydock/profiles",
  ".drydockignore",
  ".mcp.json",
  ".vscode",
  ".vscode/mcp.json",
  ".vscode/settings.json",
  ".vscode/tasks.json",
];

/** Names that Windows maps to a device, a stream or another file. */
export function isUnsafeOnWindows(name: string): boolean {
  return /[<>:"|?*]|[. ]$|^(con|prn|aux|nul|com\d|lpt\d)($|\.)/i.test(name);
}
