import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { listeningPorts, underSeatbelt } from "../../../src/sandbox/confinement/seatbelt.ts";
import { selfTest } from "../../../src/sandbox/confinement/self-test.ts";
import { SEE_SECRETS } from "../../../src/sandbox/planner.ts";
import { readFileTool } from "../../../src/tools/built-in/read-file.ts";
import { withInstalled } from "../../../src/tools/built-in/read-installed.ts";
import { commitAll, contents, link, sandboxWith } from "../../support/sandbox.ts";
import { scratch } from "../../support/scratch.ts";

const userFiles = {
  "notes.txt": "PRIVATE",
  ".ssh/id_ed25519": "PRIVATE",
  ".npmrc": "fund=false\n//registry.test/:_authToken=PRIVATE\n",
  ".cargo/credentials.toml": "PRIVATE",
  ".cargo/registry/lib.rs": "cached\n",
  ".pyenv/lib/os.py": "toolchain\n",
};

test("a command reads toolchains and caches, and nothing private", async () => {
  const env = { API_TOKEN: "PRIVATE", DATABASE_URL: "db://me:PRIVATE@host", PLAIN: "plain" };
  const w = await sandboxWith("overlay", { ".env": "PRIVATE", "deep/key.pem": "PRIVATE" }, { userFiles, env });
  w.home.write("settings.json", "PRIVATE");
  link(w.user.at("notes.txt"), w.disk.at("link"));
  const { output, explained } = await w.run(
    `grep -rs PRIVATE . ~ ${w.home.dir}; env; cat .env link /var/no-such-project ${w.user.at("notes.txt")} ~/.npmrc ~/.pyenv/lib/os.py ~/.cargo/registry/lib.rs; ls /proc/${process.pid}`,
  );
  expect(output).not.toContain("PRIVATE");
  for (const text of ["PLAIN=plain", "fund=false", "toolchain\ncached", "ls: cannot access"])
    expect(output).toContain(text);
  expect(explained).toMatch(/hidden from commands: .env[\s\S]*sandboxReadable/);

  w.settings.sandboxReadable = ["~/notes.txt"];
  await w.approvals.add(SEE_SECRETS.kind, SEE_SECRETS.value);
  expect(await w.output("cat .env ~/notes.txt")).toBe("PRIVATEPRIVATE");
});

test("writes to the home folder and its caches are thrown away, and a socket is out of reach", async () => {
  const w = await sandboxWith("overlay", {}, { userFiles });
  const before = contents(w.user.dir);
  const socket = scratch().at("service.sock");
  const server = net.createServer().listen(socket);
  await once(server, "listening");
  onTestFinished(() => server.close());
  const { output, explained } = await w.run(
    `echo x >~/notes.txt; echo more >>~/.cargo/registry/lib.rs; echo x >~/.pyenv/lib/os.py; cat ~/.cargo/registry/lib.rs; test -e ${socket} || echo no socket`,
  );
  expect([output, explained]).toEqual([
    expect.stringContaining("cached\nmore\nno socket"),
    expect.stringContaining("run_command"),
  ]);
  expect(contents(w.user.dir)).toEqual(before);
});

test("what the rules hide is absent, from git's history too, and cannot be deleted", async () => {
  const w = await sandboxWith("overlay", {
    ".drydockignore": "private/",
    "private/a": "PRIVATE",
    "src/.env": "K=1",
    "src/b": "",
  });
  commitAll(w.disk.dir);
  const { output, explained, written } = await w.run("cat private/a; git show HEAD:private/a; rm -rf private src", {
    visible: await w.draft.visibility(),
  });
  expect(output).not.toContain("PRIVATE");
  expect([explained, written]).toEqual([expect.stringContaining("history is hidden"), { "src/b": null }]);
});

test("the self-test fails where nothing is denied, and where nothing runs", async () => {
  const w = await sandboxWith("copy");
  const open = () => w.open({ confined: false });
  const withTmp = async () => {
    const tree = await open();
    return {
      start: (command) => tree.start({ ...command, env: { ...command.env, TMPDIR: w.user.dir } }),
      close: () => tree.close(),
    };
  };
  expect(await selfTest(withTmp, w.home.dir, "/bin/bash")).toMatch(
    /read a hidden file, and write outside .* and reach/,
  );
  expect(await selfTest(open, w.home.dir, "/bin/true")).toBe("A test command did not run.");
});

test("where bubblewrap cannot make a namespace, commands run on the copy and the status says why", async () => {
  const bin = scratch({ bwrap: "#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2; exit 1" });
  fs.chmodSync(bin.at("bwrap"), 0o755);
  const w = await sandboxWith("copy", { a: "a" }, { env: { PATH: `${bin.dir}:${process.env.PATH}` } });
  w.settings.sandbox = "auto";
  expect(await w.sandbox.status()).toEqual({
    backEnd: "copy",
    bash: expect.any(String),
    problem: expect.stringContaining("No permissions"),
  });
  expect(await w.output("cat a")).toBe("a");
});

test("Seatbelt's profile denies reading by default, the repository's writes, and this machine's ports", () => {
  const { dir } = scratch();
  const access = {
    home: "/Users/me",
    readable: ["/usr"],
    caches: [],
    masked: [],
    filtered: new Map(),
    repositories: ["/app/.git"],
    tmp: `${dir}/tmp`,
  };
  const plan = { access, slot: { dir }, python: { dir: `${dir}/python` }, options: {} };
  const closedPorts = listeningPorts(
    "tcp4  0  0  127.0.0.1.5432  *.*  LISTEN\ntcp4  0  0  10.0.0.2.61000  10.0.0.9.443  ESTABLISHED",
  );
  const { args, env } = underSeatbelt({ file: "/bin/bash", args: ["-c", "ls"], cwd: dir, env: {} }, plan, {
    pathOf: (file) => `${dir}/fs${file}`,
    closedPorts,
  });
  const profile = args[1].replace(/\s+/g, " ");
  expect([closedPorts, env.HOME]).toEqual([[5432], `${dir}/home`]);
  for (const rule of [
    "sandbox-exec",
    "(deny default",
    '(deny file-read* (subpath "/")',
    `(subpath "${dir}/fs/app/.git")`,
    '(deny network-outbound (remote ip "localhost:5432"))',
  ]) {
    expect(profile).toContain(rule);
  }
});

test("read_file reads an installed toolchain or package, and nothing else outside", async () => {
  const w = await sandboxWith("copy", {}, { userFiles });
  link(w.user.at("notes.txt"), w.user.at(".pyenv/link"));
  link(w.user.at(".cargo/registry"), w.disk.at("vendor"));
  const tool = withInstalled(readFileTool, w.sandbox);
  const read = (path) =>
    tool.run({ path }, { draft: w.draft, resultChars: 10_000 }).then(
      ({ text }) => text,
      ({ code }) => code,
    );
  const allowed = [w.user.at(".pyenv/lib/os.py"), "~/.cargo/registry/lib.rs", "vendor/lib.rs"];
  expect(await Promise.all(allowed.map(read))).toEqual(["toolchain\n", "cached\n", "cached\n"]);
  for (const file of ["notes.txt", ".npmrc", ".cargo/credentials.toml", ".pyenv/link", ".pyenv/../.ssh/id_ed25519"]) {
    expect(await read(`~/${file}`)).toBe("path.outside");
  }
});
