import module from "node:module";
import "../platform/node-20.ts";

const [major = 0, minor = 0] = process.versions.node.split(".").map(Number);
if (major < 20 || (major === 20 && minor < 18)) {
  console.error(
    `Drydock needs Node 20.18 or later, and this is ${process.version}. Install a newer Node from nodejs.org.`,
  );
  process.exit(2);
}

// The cache serves only modules that load after this call, hence the late import. Node 20 has none.
module.enableCompileCache?.();
// A reader that has gone, as after `| head`, must not end the process in the middle of a commit.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});
const { runCli } = await import("./cli.ts");
const code = await runCli(process.argv.slice(2), new URL("..", import.meta.url));
// Output to a pipe is written in the background, and exiting at once would cut it short.
await Promise.all([process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write("", done))));
process.exit(code);
