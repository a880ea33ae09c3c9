// Stages the built-in model's runtime (node-llama-cpp and its binaries) in runtime/.
//   node scripts/runtime.mjs [--target linux-x64]   for that platform, or this machine
//   node scripts/runtime.mjs --pin 3.21.1           rewrites the list of packages and their hashes
import { execSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import * as esbuild from "esbuild";

const root = fileURLToPath(new URL("..", import.meta.url));
const source = path.join(root, "src/models/local");
const cache = path.join(root, ".cache/runtime");

/** The binaries for each platform. CUDA's are left out: they are 600 MB, and Vulkan drives the same cards. */
const BINARIES = {
  "linux-x64": ["linux-x64", "linux-x64-vulkan"],
  "linux-arm64": ["linux-arm64"],
  "darwin-arm64": ["mac-arm64-metal"],
  "darwin-x64": ["mac-x64"],
  "win32-x64": ["win-x64", "win-x64-vulkan"],
  "win32-arm64": ["win-arm64"],
};

// Through a shell, since npm is a batch file on Windows.
const npm = (args, cwd) => execSync(`npm ${args} --loglevel=error`, { cwd, encoding: "utf8", maxBuffer: 1e8 });
const specOf = ({ name, version }) => `${name}@${version}`;

/** Fetches tarballs with npm, so that the developer's registry, proxy and cache apply. */
function pack(packages) {
  const specs = [...new Set(packages.map(specOf))];
  return specs.length > 0 ? JSON.parse(npm(`pack --json --ignore-scripts ${specs.join(" ")}`, cache)) : [];
}

function pin(version) {
  if (!/^\d+\.\d+\.\d+$/.test(version)) throw new Error(`--pin takes an exact version, not "${version}".`);
  const project = fs.mkdtempSync(path.join(os.tmpdir(), "drydock-runtime-"));
  fs.writeFileSync(path.join(project, "package.json"), "{}");
  npm(`install --package-lock-only --ignore-scripts node-llama-cpp@${version}`, project);
  const resolved = JSON.parse(fs.readFileSync(path.join(project, "package-lock.json"), "utf8")).packages;
  fs.rmSync(project, { recursive: true });

  const wanted = Object.entries(resolved).flatMap(([dir, entry]) => {
    const name = entry.name ?? dir.split("node_modules/").at(-1);
    const target = Object.keys(BINARIES).find((key) => BINARIES[key].some((id) => name === `@node-llama-cpp/${id}`));
    return dir && (target || !entry.optional) ? [{ dir, name, version: entry.version, target }] : [];
  });
  const packed = new Map(pack(wanted).map((tarball) => [specOf(tarball), tarball]));
  const lines = wanted.map((entry) => {
    const { size, integrity } = packed.get(specOf(entry));
    return `    ${JSON.stringify({ ...entry, bytes: size, integrity })}`;
  });
  const lock = `{\n  "version": "${version}",\n  "packages": [\n${lines.join(",\n")}\n  ]\n}\n`;
  fs.writeFileSync(path.join(source, "runtime-lock.json"), lock);
}

async function stage(target) {
  // The extension's own unpacking, so that a staged runtime and a downloaded one are the same.
  const outfile = path.join(cache, "runtime-packages.mjs");
  const entryPoints = [path.join(source, "runtime-packages.ts")];
  await esbuild.build({ entryPoints, outfile, bundle: true, format: "esm", platform: "node", packages: "external" });
  const { packagesFor, tarballName, unpackRuntime } = await import(pathToFileURL(outfile).href);

  const packages = packagesFor(target);
  const dir = path.join(root, "runtime");
  const stamp = path.join(dir, "packages.json");
  if (fs.existsSync(stamp) && fs.readFileSync(stamp, "utf8") === JSON.stringify(packages)) return;
  console.log(`Staging the built-in model's runtime for ${target}`);
  pack(packages.filter((entry) => !fs.existsSync(path.join(cache, tarballName(entry)))));
  await unpackRuntime(packages, cache, dir);
  fs.writeFileSync(stamp, JSON.stringify(packages));
}

try {
  const { values } = parseArgs({ options: { target: { type: "string" }, pin: { type: "string" } } });
  fs.mkdirSync(cache, { recursive: true });
  if (values.pin) pin(values.pin);
  else await stage(values.target ?? `${process.platform}-${process.arch}`);
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
