import { createHash } from "node:crypto";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { packagesFor, tarballName } from "../../src/models/local/runtime-packages.ts";
import { installDir } from "./scratch.ts";

async function listen(handler) {
  const server = http.createServer(handler);
  await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
  const close = () => {
    server.closeAllConnections();
    server.close();
  };
  return { url: `http://127.0.0.1:${server.address().port}`, close };
}

/**
 * Hugging Face on loopback, with `files` (path to bytes) in the repository "acme/tiny-GGUF". As there, a download is
 * redirected to another origin. Each function in `faults` answers one download instead, given the bytes that are due.
 */
export async function modelHub(files) {
  const requests = [];
  const downloads = [];
  const faults = [];
  const storage = await listen(({ url, headers }, response) => {
    downloads.push(headers);
    const start = Number(/\d+/.exec(headers.range ?? "0")[0]);
    const bytes = files[decodeURIComponent(url.slice(1))].subarray(start);
    response.statusCode = start > 0 ? 206 : 200;
    (faults.shift() ?? (() => response.end(bytes)))(response, bytes);
  });
  const tree = Object.entries(files).map(([file, bytes]) => ({
    type: "file",
    path: file,
    size: bytes.length,
    lfs: { oid: createHash("sha256").update(bytes).digest("hex"), size: bytes.length },
  }));
  const hub = await listen(({ url, headers }, response) => {
    requests.push({ url, headers });
    const [, file] = url.split("/acme/tiny-GGUF/resolve/main/");
    if (file) response.writeHead(302, { location: `${storage.url}/${file}` }).end();
    else if (url.startsWith("/api/models/acme/tiny-GGUF/tree/main")) response.end(JSON.stringify(tree));
    else response.writeHead(401).end();
  });
  const close = () => {
    hub.close();
    storage.close();
  };
  return { url: hub.url, tree, requests, downloads, faults, close };
}

/** An npm registry on loopback, serving the tarballs that scripts/runtime.mjs has fetched, or `instead`. */
export function runtimeRegistry(instead) {
  const packages = packagesFor(`${process.platform}-${process.arch}`);
  return listen(({ url }, response) => {
    const entry = packages.find(({ name, version }) => url === `/${name}/-/${name.split("/").at(-1)}-${version}.tgz`);
    if (!entry) response.writeHead(404).end();
    else if (instead) response.end(instead(entry));
    else fs.createReadStream(path.join(installDir, ".cache/runtime", tarballName(entry))).pipe(response);
  });
}
