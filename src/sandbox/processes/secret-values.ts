import path from "node:path";
import { decodeUserText } from "../../library/user-files.ts";
import { logged } from "../../platform/log.ts";
import { joinPath } from "../../workspace/paths/roots.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { lstat } from "../disk.ts";

const MARK = "[secret removed]";
/** Removing shorter values would mangle ordinary text. Less is enough where the name says that it is a secret. */
const MIN_CHARS = { named: 6, other: 8 };
/** Larger files are key stores or data, whose bytes no program prints as text. */
const MAX_FILE_BYTES = 2 ** 20;

const SECRET_NAME =
  /token(?!s|iz)|secret|passw|passphrase|credential|extraheader|(^|[_.:-]|api)(key|auth|pass|pwd|pat)($|_)/i;
/** As in TOKEN_TTL or AUTH_URL: a setting about a secret. */
const ABOUT_SECRET = /_(url|uri|host|domain|file|path|dir|ttl|timeout|length|expir\w+|type|provider|name|enabled)$/i;
const SETTING = /^[ \t]*(?:export[ \t]+)?([^\s=#]+)[ \t]*=[ \t]*(?:"((?:\\.|[^"\\])*)"|'([^']*)'|(.*))/gm;
const URL_PASSWORD = /:\/\/(?:[^/\s:@]*:([^/\s]+)|([^/\s:@]{16,}))@/g;
/** The forms of .netrc, of .pgpass, and of the lines of a key. */
const BARE_SECRET = /\bpassword[ \t]+([^\s=]\S*)|^(?:[^:=\n]*:){4}(\S+)\r?$|^([\w+/]{24,}={0,2})\r?$/gm;
/** A lower-case word, a number, a host, a path or a time zone: what a .env holds besides its secrets. */
const ORDINARY =
  /^([a-z]+|[\d.:]+|[a-z][a-z\d-]*(\.[a-z\d-]+)*(\.[a-z]+(:\d+)?|:\d+)|\.{0,2}\/.*|[A-Z][a-z]+\/[A-Za-z_]+)$/;
const PLAIN_ADDRESS = /^[\w+]+:\/\/[\w.:-]*(\/[a-z\d._-]{0,15})*$/;
/** What development databases ship with, and what output is full of. */
const PLACEHOLDER =
  /^(password|postgres|secret|changeme|example|default|testing|required|enabled|disabled)$|^\$\{?\w+\}?$/;

export type TextFilter = (text: string) => string;

/** Removes from a command's output the values of the workspace's secret files, and of variables that hold credentials. */
export async function secretFilter(
  sandbox: { secretFiles(): Promise<string[]> },
  workspace: Workspace,
  env: NodeJS.ProcessEnv,
): Promise<TextFilter> {
  const repositories = workspace.files.roots.all.map(({ prefix }) => joinPath(prefix, ".git/config"));
  const values = Object.entries(env).flatMap(([name, value = ""]) => [
    ...(namesSecret(name) && !path.isAbsolute(value) ? named(value) : []),
    ...passwordsIn(value),
  ]);
  for (const file of [...(await sandbox.secretFiles()), ...repositories]) {
    const stats = lstat(workspace.absolute(file));
    if (!stats || stats.size > MAX_FILE_BYTES) continue;
    const bytes = await workspace.read(file).catch(logged(`Reading ${file} for its secrets`));
    const text = bytes && (await decodeUserText(bytes).catch(logged(`Decoding ${file}, which may be binary`)));
    values.push(...secretsIn(text ?? "", /\.env/i.test(path.basename(file))));
  }
  const spellings = values.flatMap((value) => [
    ...value.split(/\r?\n|\\n/).filter((line) => line.length >= MIN_CHARS.other),
    value,
    JSON.stringify(value).slice(1, -1),
    encodeURIComponent(value.toWellFormed()),
  ]);
  // Longest first, in case one contains another.
  const sorted = [...new Set(spellings)].sort((a, b) => b.length - a.length);
  return (text) => sorted.reduce((rest, value) => rest.replaceAll(value, MARK), text);
}

/** In a .env file any value may be a secret. In other files its name must say so. */
function secretsIn(text: string, isEnvFile: boolean): string[] {
  const settings = [...text.matchAll(SETTING)].flatMap(([, name = "", double, single, bare = ""]) => {
    const value = double ?? single ?? bare.replace(/\s+#.*/, "").trim();
    if (namesSecret(name)) return named(value);
    const isOrdinary = ORDINARY.test(value) || PLAIN_ADDRESS.test(value) || PLACEHOLDER.test(value);
    return isEnvFile && value.length >= MIN_CHARS.other && !isOrdinary ? [value] : [];
  });
  const bare = [...text.matchAll(BARE_SECRET)].flatMap((match) => named(match.slice(1).join("")));
  return [...settings, ...bare, ...passwordsIn(text)];
}

function namesSecret(name: string): boolean {
  return SECRET_NAME.test(name) && !ABOUT_SECRET.test(name) && name !== "PWD";
}

function passwordsIn(text: string): string[] {
  return [...text.matchAll(URL_PASSWORD)].flatMap(([, password, token = ""]) => named(password ?? token));
}

function named(value: string): string[] {
  const bare = value.replace(/^(authorization: *)?(bearer|basic|token) /i, "");
  return bare.length >= MIN_CHARS.named && !PLACEHOLDER.test(bare) ? [bare] : [];
}
