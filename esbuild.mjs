import fs from "node:fs";
import { createRequire, isBuiltin } from "node:module";
import path from "node:path";
import { pathToFileURL } from "node:url";
import * as esbuild from "esbuild";
import { noticesFor } from "./scripts/notices.mjs";

if (Number.parseInt(process.versions.node, 10) < 22) {
  throw new Error(
    `Drydock builds on Node 22, but this is ${process.version}. Use the npm scripts, after an install that let the "node" package run its script.`,
  );
}

/** Every `name.worker.ts` under src/ runs in a thread or process of its own, as `dist/name.worker.js`. */
const workers = fs
  .readdirSync("src", { recursive: true })
  .filter((file) => file.endsWith(".worker.ts"))
  .map((file) => ({ in: path.join("src", file), out: path.basename(file, ".ts") }));

const shared = { bundle: true, splitting: true, format: "esm", minify: true, metafile: true, logLevel: "warning" };

/** pdf.js is large, so the worker that extracts text loads the copy with which the webview draws pages. */
const onePdfJs = {
  name: "one-pdfjs",
  setup: (build) =>
    build.onResolve({ filter: /^unpdf\/pdfjs$/ }, () => ({ path: "./webview/pdfjs.js", external: true })),
};

/**
 * Before 1.100, VS Code gives its API only to `require`. Importing node:http reads all its getters, which loads the
 * whole of `fetch`.
 */
const requiredModules = {
  name: "required-modules",
  setup(build) {
    build.onResolve({ filter: /^(vscode|node:http)$/ }, ({ path, namespace }) =>
      namespace === "required" ? { path, external: true } : { path, namespace: "required" },
    );
    build.onLoad({ filter: /./, namespace: "required" }, ({ path }) => ({
      contents: `module.exports = require("${path}")`,
    }));
  },
};

/**
 * Node gives a CommonJS module named exports, but in a bundle `import()` finds only its default one. These modules are
 * imported that way, by Drydock or its dependencies, so each gets a wrapper with the names that Node gives it.
 */
const LAZY_COMMONJS = /^(yaml|iconv-lite|debug|https-proxy-agent|node:http|@silvia-odwyer\/photon-node)$/;
const namedExports = {
  name: "named-exports",
  setup(build) {
    build.onResolve({ filter: LAZY_COMMONJS }, ({ path, kind, importer }) =>
      kind === "dynamic-import" ? { path: createRequire(importer).resolve(path), namespace: "named" } : undefined,
    );
    build.onLoad({ filter: /./, namespace: "named" }, async ({ path: file }) => {
      const names = Object.keys(await import(isBuiltin(file) ? file : pathToFileURL(file)));
      const exported = names.filter((name) => /^\w+$/.test(name));
      return { contents: `export { ${exported} } from ${JSON.stringify(file)};`, resolveDir: "." };
    });
  },
};

function refuseUnwrapped({ inputs }) {
  for (const [importer, { imports }] of Object.entries(inputs)) {
    const lazy = imports.find(({ kind, path }) => kind === "dynamic-import" && inputs[path]?.format === "cjs");
    if (lazy) throw new Error(`${importer} loads ${lazy.original} with import(). Add it to LAZY_COMMONJS.`);
  }
}

/**
 * esbuild makes a chunk of whatever a set of lazy modules has in common. That would cut the engine into a hundred files,
 * and finding them takes Node a third of the start. If each lazy module imports all of the engine, it stays in a few.
 */
const wholeEngine = {
  name: "whole-engine",
  setup(build) {
    build.onResolve({ filter: /^\..*\.ts$/ }, ({ path: file, kind, importer, resolveDir }) =>
      // The editor's loader asks for the engine in a few parts.
      kind === "dynamic-import" && importer !== path.resolve("src/editor/load.ts")
        ? { path: path.resolve(resolveDir, file), namespace: "lazy" }
        : undefined,
    );
    build.onLoad({ filter: /./, namespace: "lazy" }, ({ path: file }) => ({
      contents: `import "./src/app/engine.ts"; export * from ${JSON.stringify(file)};`,
      resolveDir: ".",
    }));
  },
};

const host = {
  ...shared,
  plugins: [onePdfJs, namedExports, requiredModules, wholeEngine],
  entryPoints: [{ in: "src/editor/load.ts", out: "editor" }, { in: "src/cli/main.ts", out: "cli" }, ...workers],
  outdir: "dist",
  chunkNames: "chunks/[name]-[hash]",
  platform: "node",
  target: "node20",
  mainFields: ["module", "main"],
  // Drydock starts the browser itself, and speaks only its DevTools protocol.
  alias: {
    "puppeteer-core/internal": "./node_modules/puppeteer-core/lib/esm/puppeteer",
    "puppeteer-core": "./node_modules/puppeteer-core/lib/esm/puppeteer/puppeteer-core-browser.js",
  },
  external: [
    ...["@puppeteer/browsers", "chromium-bidi"],
    ...["@vscode/ripgrep", "node-llama-cpp", "@mongodb-js/zstd", "node-liblzma", "#pdfjs-decoders"],
    // The client behind just-bash's curl, with a second undici. The shell has no network, and starts without it.
    "guarded-fetch",
  ],
  // CommonJS dependencies call require(), which an ES module lacks.
  banner: {
    js: 'import{createRequire as __createRequire}from"node:module";const require=__createRequire(import.meta.url);',
  },
};

// Activation reads this one small file. It is CommonJS because VS Code loads an ES module through a loader thread,
// which alone takes several times as long as activating an empty extension.
const activation = {
  entryPoints: [{ in: "src/extension.ts", out: "extension" }],
  outdir: "dist",
  outExtension: { ".js": ".cjs" },
  bundle: true,
  minify: true,
  platform: "node",
  target: "node20",
  external: ["vscode"],
  plugins: [
    {
      name: "editor-bundle",
      setup: (build) =>
        build.onResolve({ filter: /\/editor\/load\.ts$/ }, () => ({ path: "./editor.js", external: true })),
    },
  ],
};

/** The module "webview-tools" lists the files of webview/tools/, so that a new tool needs no other change. */
const webviewTools = {
  name: "webview-tools",
  setup(build) {
    const resolveDir = path.resolve("webview/tools");
    const files = fs.readdirSync(resolveDir).filter((file) => /\.tsx?$/.test(file));
    const imports = files.map((file, index) => `import tool${index} from "./${file}";`).join("");
    const contents = `${imports} export default [${files.map((_, index) => `tool${index}`)}];`;
    build.onResolve({ filter: /^webview-tools$/ }, ({ path }) => ({ path, namespace: "generated" }));
    build.onLoad({ filter: /^webview-tools$/, namespace: "generated" }, () => ({ contents, resolveDir }));
  },
};

const webview = {
  ...shared,
  entryPoints: [
    { in: "webview/main.tsx", out: "main" },
    { in: "unpdf/pdfjs", out: "pdfjs" },
    { in: "webview/tools/runtime/headless.ts", out: "headless" },
  ],
  plugins: [webviewTools],
  // The WebAssembly image decoders of pdf.js, which the panel may not run.
  external: ["./pdfjs-jbig2.mjs", "./pdfjs-openjpeg.mjs"],
  outdir: "dist/webview",
  platform: "browser",
  target: "es2023",
  loader: { ".ttf": "file", ".tiny.js": "text" },
};

/** What other extensions load in their own webviews, to provide tools from there. */
const webviewClient = {
  entryPoints: ["webview/tools/runtime/client.ts"],
  outfile: "dist/webview-client/drydock.js",
  bundle: true,
  minify: true,
  target: "es2023",
};

fs.rmSync("dist", { recursive: true, force: true });
const results = await Promise.all([host, activation, webview, webviewClient].map((options) => esbuild.build(options)));
refuseUnwrapped(results[0].metafile);
fs.copyFileSync("node_modules/@silvia-odwyer/photon-node/photon_rs_bg.wasm", "dist/photon_rs_bg.wasm");
fs.copyFileSync("src/editor/api/drydock.d.ts", "dist/drydock.d.ts");

const bundled = results.flatMap(({ metafile }) => Object.values(metafile?.outputs ?? {}));
const sources = bundled.flatMap(({ inputs }) => Object.keys(inputs).filter((file) => inputs[file].bytesInOutput > 0));
fs.writeFileSync("dist/THIRD-PARTY-NOTICES.txt", noticesFor(sources));

const cli = "dist/cli.js";
fs.writeFileSync(cli, `#!/usr/bin/env node\n${fs.readFileSync(cli, "utf8")}`);
fs.chmodSync(cli, 0o755);
