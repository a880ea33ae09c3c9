import { nameOf } from "../../workspace/paths/roots.ts";
import type { Plan } from "../back-end.ts";
import { lstat } from "../disk.ts";
import { enclosingGitFolder } from "../survey.ts";
import { isIn } from "./access.ts";

const NAMED = 3;
const READ_ONLY = /Read-only file system|Operation not permitted|\b(EROFS|EPERM)\b/i;
const NO_NETWORK =
  /Could not resolve|Temporary failure in name resolution|Network is unreachable|\b(EAI_AGAIN|ENOTFOUND|ENETUNREACH)\b|getaddrinfo|dns error|no such host|dial (tcp|udp)|UnknownHost|nodename nor servname|network (was|is) disabled|connectivity is disabled|Failed to establish a new connection|fetch failed/i;
const NO_SERVER = /ECONNREFUSED|Connection refused|Couldn't connect to server|Could not connect to server/i;
const NO_DAEMON = /docker\.sock|Docker daemon|\.s\.PGSQL|mysqld?\.sock|authentication agent|no new privileges|^sudo:/im;
const NO_OBJECTS =
  /bad object|unable to read|not a git repository|invalid object|bad revision|(not|does not exist) in 'HEAD/i;
const MISSING_PATH = /No such file|ENOENT|not found|does not exist|not permitted/i;
const ABSOLUTE_PATH = /(?<![\w./])\/[\w.@+/-]+/g;

/** Reads a failed command's output for signs that confinement was the cause, and says what to do about each. */
export function explainDenials(
  output: string,
  { access, absent, survey, options, workspace, confined }: Plan,
): string[] {
  const lines = output.slice(-20_000).split("\n");
  const notes: string[] = [];
  const refused = lines.filter((line) => READ_ONLY.test(line));
  const isGit = (line: string) =>
    /\.git\/|cannot lock ref|repository database|lock config file|temporary file/.test(line);
  if (refused.some(isGit))
    notes.push(
      "The repository is read-only here. To change it, commit the draft, then run git with run_command. To put back one file: git show HEAD:path > path",
    );
  if (/Value too large for defined data type|EOVERFLOW/.test(output)) {
    notes.push(
      "A file that belongs to another user or group cannot be changed by a command here. Use the file tools, or run_command.",
    );
  }
  if (/Invalid cross-device link|\bEXDEV\b/.test(output)) {
    notes.push("A program cannot rename a folder that is on the disk here, or link across folders. mv can move one.");
  }
  if (!confined) return notes;

  if (refused.some((line) => !isGit(line)))
    notes.push(
      "Only the workspace and the temporary folder can be written here. To change anything else, use run_command.",
    );
  if (!options.network && NO_NETWORK.test(output))
    notes.push("It had no network. shell with network: true has one, and asks the user about each host.");
  else if (NO_SERVER.test(output))
    notes.push(
      "localhost here holds only this chat's own servers. Start one with background: true, or reach the user's with run_command.",
    );
  if (NO_DAEMON.test(output))
    notes.push("Docker, sudo and the machine's other services are out of reach here. Use run_command.");
  if (options.network && /\b(E?401|Unauthorized|ENEEDAUTH)\b/.test(output))
    notes.push("The user's credentials are hidden here. run_command has them.");

  const hidden = absent.filter((file) => !options.without?.includes(file));
  const mentioned = hidden.filter((file) => survey.secrets.includes(file) && output.includes(nameOf(file)));
  const allow = 'The user can allow them with "Drydock: Let Commands See Secrets" or `drydock doctor --allow-secrets`.';
  if (mentioned.length > 0)
    notes.push(
      `Files that may hold secrets are hidden from commands: ${mentioned.slice(0, NAMED).join(", ")}. ${allow}`,
    );
  if (NO_OBJECTS.test(output)) {
    const tracked = hidden.find((file) => survey.tracked.has(file));
    const isOutside =
      access.repositories.length === 0 && workspace.folders.some(({ path }) => enclosingGitFolder(path));
    if (tracked)
      notes.push(
        `Git's history is hidden, because it holds ${tracked}, which commands may not see. ${survey.secrets.includes(tracked) ? allow : ""}`.trim(),
      );
    else if (isOutside)
      notes.push(
        "The repository lies above the workspace, and is hidden. The user can add its folder to the setting sandboxReadable.",
      );
  }

  const shown = [
    ...access.readable,
    ...access.caches,
    ...workspace.folders.map(({ path }) => path),
    "/tmp",
    "/proc",
    "/dev",
  ];
  const paths = lines.filter((line) => MISSING_PATH.test(line)).flatMap((line) => line.match(ABSOLUTE_PATH) ?? []);
  // Whether such a path exists is itself hidden, so only the folder at its top is looked at.
  const outside = [...new Set(paths)].filter((file) => !isIn(shown, file) && lstat(`/${file.split("/")[1]}`));
  if (outside.length > 0) {
    notes.push(
      `Commands see only the workspace, the system and toolchains, so not ${outside.slice(0, NAMED).join(", ")}. The user can add a folder to the setting sandboxReadable.`,
    );
  }
  return notes;
}
