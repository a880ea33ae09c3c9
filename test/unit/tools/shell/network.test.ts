import { once } from "node:events";
import http from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { Suspended } from "../../../../src/protocol/ask.ts";
import { PUBLIC_REGISTRIES } from "../../../../src/sandbox/network/registries.ts";
import { HostApproval } from "../../../../src/tools/shell/host-approval.ts";
import { shellWith } from "./shell-rig.ts";

/** A server on this machine's loopback, and a command that fetches its page through the proxy. */
async function site(name = "127.0.0.1") {
  const hits = [];
  const server = http.createServer((request, response) => response.end(`page ${hits.push(request.url)}`));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close());
  const { port } = server.address();
  const get = (how = "") => `no_proxy= NO_PROXY= python3 -c 'import http.client as h, os, urllib.request as u
if "${how}":
    c = h.HTTPConnection(os.environ["https_proxy"][7:]); c.set_tunnel("${name}", ${port}); c.request("GET", "/"); print(c.getresponse().read())
else: print(u.urlopen("http://${name}:${port}/").read())'`;
  return { hits, host: `${name}:${port}`, get };
}

const online = (command) => ({ command, network: true });
const choose = (choice) => ({ answer: () => ({ kind: "accept", choice }) });

test("without network a server of this machine is out of reach, and the result says what to do", async () => {
  const [w, { hits, get }] = [await shellWith("overlay"), await site()];
  const { text } = await w.sh(get());
  expect([hits, w.asked, text]).toEqual([[], [], expect.stringContaining("only this chat's own servers")]);
});

test("a host is reached once the user allows it, plainly or through a tunnel, and Always is remembered", async () => {
  const [w, { hits, host, get }] = [await shellWith("overlay"), await site()];
  const refused = await w.sh(online(get()), { answer: () => ({ kind: "reject" }) });
  expect([hits, refused.text]).toEqual([[], expect.stringContaining(`did not allow ${host}`)]);
  expect((await w.sh(online(`${get()}; ${get("tunnel")}`), choose("always"))).text).toBe("b'page 1'\nb'page 2'");
  expect((await w.sh(online(get()))).text).toBe("b'page 3'");
  expect(w.asked.map(({ title }) => title)).toEqual(Array(2).fill(`Let this command reach ${host}?`));
});

test("while the user is asked, the command is ended and the draft is as it was", async () => {
  const [w, { hits, get }] = [await shellWith("overlay"), await site()];
  const call = w.sh(online(`echo x >made; ${get()} || sleep 20`), { ask: () => Promise.reject(new Suspended()) });
  await expect(call).rejects.toBeInstanceOf(Suspended);
  expect([hits, w.changed()]).toEqual([[], []]);
});

test("one choice allows the user's own registries, and not a repository's", async () => {
  const [first, second, theirs] = [await site(), await site("localhost"), await site()];
  const userFiles = { ".npmrc": `registry=http://${first.host}/\n@a:registry=http://${second.host}/\n` };
  const w = await shellWith("overlay", { ".npmrc": `registry=http://${theirs.host}/` }, { userFiles });
  await w.sh(online(`${first.get()}; ${second.get()}`), choose("registries"));
  await w.sh(online(theirs.get()), { answer: () => ({ kind: "reject" }) });
  expect([first, second, theirs].map(({ hits }) => hits.length)).toEqual([1, 1, 0]);
  expect(w.asked.map(({ choices }) => choices[1].id)).toEqual(["registries", "always"]);
});

test.each(["127.0.0.1", "localhost"])(
  "--yes does not open the private address %s, and the setting does",
  async (name) => {
    const [w, { hits, host, get }] = [await shellWith("overlay"), await site(name)];
    const run = { profile: { name: "code", tools: { deny: [] } }, unattended: true, persist: async () => {} };
    const { text } = await w.sh(online(`${get()}; ${get("tunnel")}`), { run });
    expect([hits, text]).toEqual([[], expect.stringContaining("has a private address")]);
    w.settings.webAllowedHosts = [host];
    expect((await w.sh(online(get()), { run })).text).toBe("b'page 1'");
  },
);

test("a profile that denies run_command has confined programs, but no network", async () => {
  const w = await shellWith("overlay", {}, { profile: { tools: { deny: ["run_command"] } } });
  expect([(await w.sh("uname")).text, (await w.sh(online("uname"))).code]).toEqual(["Linux", "shell.not_allowed"]);
});

test("a background server follows the draft, and later commands and the user reach it", async () => {
  const w = await shellWith("overlay", { page: "old" });
  await w.sh("python3 -m http.server 0 --bind 127.0.0.1 &");
  await expect.poll(() => w.sandbox.ports("chat"), { timeout: 60_000 }).toHaveLength(1);
  const [{ port, local }] = await w.sandbox.ports("chat");
  await w.draft.writeBytes("page", Buffer.from("new"));
  w.shell.follow({ id: "chat", draft: w.draft }, [{ type: "draft.changed", at: Date.now() }]);
  await expect
    .poll(async () => (await fetch(`http://127.0.0.1:${local}/page`)).text(), { timeout: 60_000 })
    .toBe("new");
  const get = `python3 -c 'import urllib.request as u; print(u.urlopen("http://127.0.0.1:${port}/page").read())'`;
  expect((await w.sh(get)).text).toBe("b'new'");
  expect([
    (await w.sh(get, { chatId: "other", draft: w.draft.child({ scopes: [], onPatch() {} }) })).code,
    w.background.hasRunning("chat"),
  ]).toEqual(["shell.failed", false]);
  expect((await w.call(w.background.tool, { id: 1 })).text).toContain(`http://localhost:${local}`);
  expect((await w.call(w.background.tool, { id: 1, stop: true })).text).toContain("was stopped");
});

test("a registry that the user allowed may have a company's private address, but never a link-local one", async () => {
  const { approvals, user } = await shellWith("copy");
  const env = { HOME: user.dir };
  const context = { run: {}, ask: async () => ({ kind: "accept", choice: "registries" }) };
  const policy = new HostApproval(context, { command: "pip install a", approvals, env, listed: [], mayAsk: true });
  // This only asks the policy. Nothing is looked up or connected to.
  const [first, second] = PUBLIC_REGISTRIES;
  for (const host of [first, second]) expect(await policy.allowsHost(host, 443)).toBe(true);
  const judged = [
    [first, "10.0.0.1"],
    [second, "10.0.0.1"],
    [first, "fe80::1"],
    ["other.test", "10.0.0.1"],
  ];
  expect(judged.map(([host, address]) => policy.allowsAddress(host, 443, address))).toEqual([true, true, false, false]);
});
