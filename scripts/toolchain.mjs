// Runs before anything is installed, perhaps on Node 20, so it imports only Node's own modules.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("..", import.meta.url));
const NODE_MAJOR = 22;

export const readJson = (file) => JSON.parse(fs.readFileSync(file, "utf8"));

/** Runs a program in the checkout, showing its output, and throws if it fails. */
export function run(program, args, options = {}) {
  // On Windows npm and code are batch files, which only a shell can start.
  const shell = /\.(cmd|bat)$/i.test(program);
  const quote = (word) => (shell ? `"${word}"` : word);
  const { status, error, stderr } = spawnSync(quote(program), args.map(quote), {
    cwd: root,
    stdio: "inherit",
    shell,
    ...options,
  });
  if (status === 0) return;
  const reason = error?.message ?? (stderr?.toString().trim() || `exit ${status}`);
  throw new Error(`${[path.basename(program), ...args].join(" ")} failed: ${reason}`);
}

export function findProgram(name) {
  const endings = process.platform === "win32" ? [".exe", ".cmd"] : [""];
  return (process.env.PATH ?? "")
    .split(path.delimiter)
    .flatMap((dir) => endings.map((ending) => path.resolve(dir, name + ending)))
    .find((file) => fs.statSync(file, { throwIfNoEntry: false })?.isFile());
}

export const npm = (args, options) => run(findProgram("npm") ?? "npm", args, options);

function installedAsLocked() {
  const { packages } = readJson(path.join(root, "package-lock.json"));
  return Object.keys({ ...packages[""].dependencies, ...packages[""].devDependencies }).every((name) => {
    const manifest = path.join(root, "node_modules", name, "package.json");
    return fs.existsSync(manifest) && readJson(manifest).version === packages[`node_modules/${name}`].version;
  });
}

/** The npm that started this script may be installing globally, and passes that on through the environment. */
function installDependencies() {
  const here = ["--global=false", "--location=project", "--prefix", root];
  npm(["ci", ...here, "--include=dev", "--no-audit", "--no-fund", "--loglevel=error"], {
    env: { ...process.env, DRYDOCK_INSTALL_ONLY: "1" },
  });
}

/** The entry of a script: installs the dependencies if they differ from the lock file, then runs `main` on Node 22. */
export async function withToolchain(main) {
  try {
    if (!installedAsLocked()) installDependencies();
    if (Number.parseInt(process.versions.node, 10) >= NODE_MAJOR) return await main();
    const pinned = path.join(root, "node_modules/node/bin", process.platform === "win32" ? "node.exe" : "node");
    if (!fs.existsSync(pinned)) {
      throw new Error(
        `Node ${NODE_MAJOR} is missing because npm skipped its install script. Run: npm rebuild node --ignore-scripts=false`,
      );
    }
    // Ctrl+C reaches the child too, which decides when to end.
    process.on("SIGINT", () => {});
    process.exitCode = spawnSync(pinned, process.argv.slice(1), { stdio: "inherit" }).status ?? 1;
  } catch (error) {
    console.error(`\n${error.message}`);
    process.exitCode = 1;
  }
}
