import { spawn } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { buildSync } from "esbuild";
import iconv from "iconv-lite";
import { describe, expect, test } from "vitest";
import { splitUnfinished } from "../../../../src/sandbox/processes/output-buffer.ts";
import { startProcess } from "../../../../src/sandbox/processes/process.ts";
import { quoteWord, userShell } from "../../../../src/sandbox/processes/user-shell.ts";
import { installDir, scratch } from "../../../support/scratch.ts";
import { eventually, isRunning, pidsIn } from "./processes.ts";

const start = (command, folder = scratch(), more = {}) =>
  startProcess({ command, cwd: folder.dir, env: process.env, ...more });

/** Leaves a child in its group and another in a session of its own, and writes down all three ids. */
const TREE = {
  "tree.cjs": `
    const { spawn } = require("node:child_process");
    const children = [false, true].map((detached) => spawn("sleep", ["600"], { detached, stdio: "inherit" }));
    require("node:fs").writeFileSync("pids", [process, ...children].map((p) => p.pid).join(" ") + "\\n");`,
};

describe.skipIf(process.platform === "win32")("a process", () => {
  test("gives its exit code and both streams, and reads no input", async () => {
    let streamed = "";
    const onOutput = (text) => (streamed += text);
    const { exitCode, output } = await start("cat; echo out; echo err >&2; exit 3", scratch(), { onOutput }).done;
    expect([exitCode, output.split("\n").sort()]).toEqual([3, ["", "err", "out"]]);
    expect(streamed).toBe(output);
  });

  test("shows output without colours or redrawn progress", async () => {
    const { output } = await start(String.raw`printf '\033[31mred\033[0m\r\n1%%\r50%%\rdone\n'`).done;
    expect(output).toBe("red\ndone\n");
    expect([splitUnfinished("a\u001b[3"), splitUnfinished("a\xe2\x82")]).toEqual([
      ["a", "\u001b[3"],
      ["a", "\xe2\x82"],
    ]);
  });

  test.each([
    ["top\na 1\nb 1\n\\033[2A\\033[Ka 2\n\\033[2Kb 2\nend\n", "top\na 2\nb 2\nend\n"],
    ["top\none\ntwo\n\\033[2K\\033[1A\\033[2K\\033[1A\\033[2K\\033[Gdone\n", "top\ndone\n"],
    ["top\none\ntwo\n\\033[2F\\033[0Jdone\n", "top\ndone\n"],
    ["10\\033[1G\\033[0K99\nwait |\\b/\\b-\\bok\n", "99\nwait ok\n"],
    ["\\033[31mmatch\\033[m\\033[K rest\n\\033[2Jnext\n", "match rest\nnext\n"],
  ])("keeps only the last frame of %j", async (printed, shown) => {
    expect((await start(`printf '${printed}'`).done).output).toBe(shown);
  });

  test.each([
    ["shiftjis", "エラー: ファイルが見つかりません"],
    ["cp866", "Ошибка: не удается найти указанный файл"],
    ["windows1252", "Fichier non trouvé"],
  ])("reads output in %s, beside lines in UTF-8", async (encoding, text) => {
    const { output } = await start("echo ✓ ok; cat log", scratch({ log: iconv.encode(text, encoding) })).done;
    expect(output).toBe(`✓ ok\n${text}`);
  });

  test("keeps the user's TERM, and lets no editor wait", async () => {
    const folder = scratch({ a: "" });
    const git = "git -c user.name=t -c user.email=t@t -c sequence.editor='sleep 600;:'";
    const command = `(git init; git add a; ${git} commit -m a; ${git} rebase -i --root) > /dev/null 2>&1 && echo $TERM $NO_COLOR $EDITOR`;
    const env = { PATH: process.env.PATH, TERM: "screen", EDITOR: "code --wait" };
    expect((await start(command, folder, { env }).done).output).toBe("screen true\n");
  });

  test("can be given input, and another program to run it", async () => {
    const launch = (command) => ({ file: "/bin/sh", args: ["-c", `${command}; pwd`], cwd: "/" });
    expect((await start("cat", scratch(), { input: "given ", launch }).done).output).toBe("given /\n");
  });

  test("ends and names what it left in another process group", async () => {
    const folder = scratch();
    const server = "timeout 600 sh -c 'echo $PPID $$ > pids; exec sleep 600' > /dev/null 2>&1 &";
    const { leftRunning } = await start(`${server} until [ -s pids ]; do :; done`, folder).done;
    expect([leftRunning.includes("timeout"), (await pidsIn(folder)).filter(isRunning)]).toEqual([true, []]);
    expect((await start("true | true").done).leftRunning).toEqual([]);
  });

  test("keeps the start and end of a flood", async () => {
    const { output } = await start("echo first; yes | head -c 20000000; echo last").done;
    expect(output.length).toBeLessThan(1_100_000);
    expect([output.slice(0, 6), output.slice(-5)]).toEqual(["first\n", "last\n"]);
    expect(output).toContain("characters left out");
  });

  test("does not wait for a grandchild that holds the pipe, and ends it", async () => {
    const { exitCode, output } = await start("sleep 600 & echo $!").done;
    expect([exitCode, isRunning(Number(output))]).toEqual([0, false]);
  });

  test("ends its whole tree when stopped, detached children too", async () => {
    const folder = scratch(TREE);
    const running = start("node tree.cjs", folder);
    const pids = await pidsIn(folder);
    expect(pids.map(isRunning)).toEqual([true, true, true]);
    await running.stop();
    expect([(await running.done).exitCode, ...pids.map(isRunning)]).toEqual([null, false, false, false]);
  });

  test("is killed if it ignores the request to end", async () => {
    const folder = scratch();
    const abort = new AbortController();
    const running = start("trap '' TERM; sleep 600 & echo $$ $! > pids; wait", folder, { signal: abort.signal });
    const pids = await pidsIn(folder);
    abort.abort();
    await running.done;
    await eventually(() => expect(pids.map(isRunning)).toEqual([false, false]));
  });

  test("does not outlive a host that is killed with -9", async () => {
    const folder = scratch(TREE);
    const contents = `import { startProcess } from "./src/sandbox/processes/process.ts";
      startProcess({ command: "node tree.cjs", cwd: process.cwd(), env: process.env });`;
    const outfile = folder.at("host.cjs");
    buildSync({ stdin: { contents, resolveDir: installDir }, bundle: true, platform: "node", outfile });
    const host = spawn(process.execPath, [outfile], { cwd: folder.dir, stdio: "ignore" });
    const pids = await pidsIn(folder);
    host.kill("SIGKILL");
    await eventually(() => expect(pids.map(isRunning)).toEqual([false, false, false]));
  });

  test("never starts once aborted, and explains a missing folder", async () => {
    const folder = scratch();
    await start("touch ran", folder, { signal: AbortSignal.abort() }).done;
    expect(folder.has("ran")).toBe(false);
    const missing = await start("true", folder, { cwd: folder.at("gone") }).done;
    expect(missing).toMatchObject({ exitCode: 127, output: expect.stringContaining("gone") });
  });

  test("uses the project's virtual environment, and no pager", async () => {
    const project = scratch({ ".venv/pyvenv.cfg": "", ".venv/bin/python": "#!/bin/sh\necho venv python\n" });
    fs.chmodSync(project.at(".venv/bin/python"), 0o755);
    const { output } = await start("python; echo $VIRTUAL_ENV $GIT_PAGER", scratch(), { venvRoot: project.dir }).done;
    expect(output).toBe(`venv python\n${path.join(project.dir, ".venv")} cat\n`);
  });

  test("receives quoted words untouched", async () => {
    const words = ["", "a b", "it's", '"$HOME"', "`id`; echo x", "*", "~", "a\nb", "\\", "é", "{a,b}", "=x"];
    const { output } = await start(`printf '<%s>' ${words.map((word) => quoteWord(word)).join(" ")}`).done;
    expect(output).toBe(words.map((word) => `<${word}>`).join(""));
  });
});

test("a shell with unknown quoting rules gives way to a known one", () => {
  expect(userShell({ SHELL: "/usr/sbin/nologin" }, "linux").file).toMatch(/^\/bin\/(ba)?sh$/);
  expect(userShell({}, "win32").dialect).toBe("powershell");
  expect(userShell({ ProgramFiles: "absent" }, "win32").args("npm test").join(" ")).toContain(
    "-ExecutionPolicy RemoteSigned",
  );
  expect([quoteWord("it’s $x", "powershell"), quoteWord("a\\'", "fish")]).toEqual(["'it’’s $x'", "'a\\\\\\''"]);
});
