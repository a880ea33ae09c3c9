// Lints the imports of src/ and webview/ against the layers in docs/architecture.md, and for cycles.
import fs from "node:fs";
import path from "node:path";

/** From the top down. A file may import from its own layer and from those below it. */
const LAYERS = [
  "extension.ts",
  "editor",
  "cli",
  "app",
  "features",
  "chat",
  "agent",
  "tools",
  "publish",
  "sandbox",
  "library",
  "models",
  "workspace",
  "storage",
  "platform",
  "protocol",
];
const IMPORT = /(?:\bfrom |\bimport |\bimport\()"([^"]+)"/g;

const layerOf = (file) => LAYERS.indexOf(file.split("/")[1]);

function importsOf(file) {
  return [...fs.readFileSync(file, "utf8").matchAll(IMPORT)].map(([, name]) =>
    name.startsWith(".") ? path.posix.join(path.posix.dirname(file), name) : name,
  );
}

function fault(file, target) {
  if (target === "vscode" && !/^src\/(editor\/|extension\.ts)/.test(file)) return "only src/editor imports vscode";
  if (!target.startsWith("src/")) return undefined;
  if (file.startsWith("webview/")) {
    return target.startsWith("src/protocol/") ? undefined : "the webview imports only src/protocol";
  }
  if (target.startsWith("src/features/") && !/^src\/(features\/|app\/features\.ts|editor\/|cli\/)/.test(file)) {
    return "the engine knows features only through src/app/features.ts";
  }
  if (target === "src/protocol/chat-state.ts" && !/^src\/(editor\/|cli\/|protocol\/|chat\/view\.ts)/.test(file)) {
    return "ChatState is for display; the engine decides by RunState";
  }
  return layerOf(target) < layerOf(file) ? "imports point down the layers; pass in an interface instead" : undefined;
}

const files = ["src", "webview"]
  .flatMap((root) => fs.readdirSync(root, { recursive: true }).map((name) => `${root}/${name.replaceAll("\\", "/")}`))
  .filter((file) => /\.tsx?$/.test(file));
const graph = new Map(files.map((file) => [file, importsOf(file)]));
const faults = [];
for (const [file, targets] of graph) {
  if (file.startsWith("src/") && layerOf(file) < 0) faults.push(`${file}: is in no layer`);
  for (const target of targets) {
    const reason = fault(file, target);
    if (reason) faults.push(`${file} imports ${target}: ${reason}`);
  }
}

/** Follows imports depth first, those of types and lazy ones too. `trail` holds the files that led here. */
const visited = new Set();
function findCycles(file, trail) {
  if (trail.includes(file)) faults.push(`import cycle: ${[...trail.slice(trail.indexOf(file)), file].join(" > ")}`);
  if (visited.has(file)) return;
  visited.add(file);
  for (const target of new Set(graph.get(file))) findCycles(target, [...trail, file]);
}
for (const file of files) findCycles(file, []);

if (faults.length > 0) {
  console.error(faults.join("\n"));
  process.exitCode = 1;
}
