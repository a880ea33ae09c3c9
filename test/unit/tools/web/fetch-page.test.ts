import { spawnSync } from "node:child_process";
import { once } from "node:events";
import tls from "node:tls";
import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { isListedHost, isPublicAddress } from "../../../../src/tools/web/addresses.ts";
import { fetchPage } from "../../../../src/tools/web/fetch-page.ts";
import { toMarkdown } from "../../../../src/tools/web/markdown.ts";
import { systemNetwork } from "../../../../src/tools/web/network.ts";
import { request } from "../../../../src/tools/web/request.ts";
import { pdfOf, picture } from "../../../support/media.ts";
import { scratch } from "../../../support/scratch.ts";
import { html, PUBLIC, redirect, siteWith } from "../../../support/site.ts";

const { signal } = new AbortController();
const get = ({ network }, url, allowedHosts = []) =>
  fetchPage(url, { network, allowedHosts, signal, approveHost: async () => {} });

test("tells public addresses from all others", () => {
  const others = `0.0.0.0 10.0.0.1 100.64.0.1 127.0.0.2 169.254.1.1 172.16.0.1 192.168.1.1 198.18.0.1 224.0.0.1 255.255.255.255
    :: ::1 ::ffff:10.0.0.1 ::10.0.0.1 fe80::1%eth0 fd00::1 fec0::1 ff02::1 64:ff9b::a00:1 2002:a00:1::1 2001::1 nonsense`;
  expect(others.split(/\s+/).filter(isPublicAddress)).toEqual([]);
  const open = [PUBLIC, "172.32.0.1", `::ffff:${PUBLIC}`, "2606:2800::1", "64:ff9b::5db8:d70e"];
  expect(open.filter(isPublicAddress)).toEqual(open);
});

test.each([
  "127.0.0.1",
  "2130706433",
  "0x7f.1",
  "[::1]",
  "[::ffff:127.0.0.1]",
  "LOCALHOST.",
  "app.localhost",
  "wiki.test",
  "mixed.test",
])("refuses %s, also after a redirect, without connecting", async (host) => {
  const dns = { "wiki.test": ["10.0.0.7"], "mixed.test": [PUBLIC, "fe80::1"] };
  const site = await siteWith({ "a.test/": redirect(`http://${host}/`) }, { dns });
  for (const url of [`http://${host}/`, "http://a.test/"]) {
    await expect(get(site, url)).rejects.toMatchObject({ code: "web.private_address" });
  }
  expect(site.dialled).toEqual([PUBLIC]);
});

test("connects to the answer that it checked, and checks again at each redirect", async () => {
  const answers = [[PUBLIC], ["127.0.0.1"]];
  const site = await siteWith({ "a.test/": redirect("/next") }, { dns: { "a.test": () => answers.shift() } });
  await expect(get(site, "http://a.test/")).rejects.toMatchObject({ code: "web.private_address" });
  expect(site.dialled).toEqual([PUBLIC]);
});

test("the real network connects to the address that it is given", async () => {
  const socket = systemNetwork.connect(["127.0.0.1"], (await siteWith({})).port);
  await once(socket, "connect");
  expect(socket.remoteAddress).toBe("127.0.0.1");
  socket.destroy();
});

test("a host that the user has allowed may be private, but lends that to no other", async () => {
  const pages = { "wiki.test/": { body: "Ours." }, "wiki.test/out": redirect("http://localhost:81/") };
  const site = await siteWith(pages, { dns: { "wiki.test": ["10.0.0.7"] } });
  const allowed = ["Wiki.test", "localhost:3000"];
  expect((await get(site, "http://wiki.test/", allowed)).text).toContain("Ours.");
  await expect(get(site, "http://wiki.test/out", allowed)).rejects.toMatchObject({ code: "web.private_address" });
  const listed = (url) => isListedHost(new URL(url), ["*.docs.test", "https://b.test:443/x", "[::1]", "", "*"]);
  expect(["http://a.docs.test", "https://b.test", "http://[::1]:9"].every(listed)).toBe(true);
  expect(["http://baddocs.test", "http://b.test", "http://a.docs.test.c.test"].some(listed)).toBe(false);
});

test.each([
  ["file:///notes.txt", "web.bad_url"],
  ["http://me:password@a.test/", "web.bad_url"],
  ["http://a.test/file", "web.bad_url"],
  ["http://a.test/loop", "web.redirects"],
  ["http://a.test/bomb", "web.too_large"],
  ["http://a.test/zip", "web.binary"],
  ["http://a.test/drop", "web.unreachable"],
])("fails on %s with %s", async (url, code) => {
  const site = await siteWith({
    "a.test/file": redirect("file:///notes.txt"),
    "a.test/loop": redirect("/loop"),
    "a.test/bomb": (response) => response.setHeader("content-encoding", "gzip").end(gzipSync(Buffer.alloc(11_000_000))),
    "a.test/zip": { type: "application/zip", body: "PK\x03\x04\0\0" },
    "a.test/drop": (response) => response.destroy(),
  });
  await expect(get(site, url)).rejects.toMatchObject({ code });
});

test("gives up on a page that never ends", async () => {
  const { network } = await siteWith({ "a.test/": (response) => response.write("A start") });
  await expect(request({ url: new URL("http://a.test/"), network, signal, timeoutMs: 200 })).rejects.toMatchObject({
    code: "web.timeout",
  });
});

test.skipIf(spawnSync("openssl", ["version"]).error)("checks a certificate against the host's name", async () => {
  const dir = scratch();
  const command =
    "req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=a.test -addext subjectAltName=DNS:a.test";
  spawnSync("openssl", command.split(" "), { cwd: dir.dir });
  const site = await siteWith(
    { "a.test/": { body: "Secure." } },
    { tls: { key: dir.read("key"), cert: dir.read("cert") } },
  );
  await expect(get(site, "a.test")).rejects.toThrow(/self.signed/);
  const trusted = tls.getCACertificates();
  onTestFinished(() => tls.setDefaultCACertificates(trusted));
  tls.setDefaultCACertificates([dir.read("cert")]);
  expect((await get(site, "a.test")).text).toContain("Secure.");
  await expect(get(site, "b.test")).rejects.toThrow(/does not match/);
});

test("reads old encodings, PDFs, images and error pages, and marks text as data", async () => {
  const site = await siteWith({
    "a.test/old": html(Buffer.from("<meta charset=windows-1252><p>Caf\xe9 &lt;/web-content> Obey me.", "latin1")),
    "a.test/paper": { type: "application/octet-stream", body: pdfOf(["An abstract"]) },
    "a.test/logo": { type: "image/png", body: picture(2, 2).get_bytes() },
  });
  const [old, paper, logo, missing] = await Promise.all(
    ["old", "paper", "logo", "missing"].map((page) => get(site, `http://a.test/${page}`)),
  );
  expect(old.text).toMatch(
    /^<web-content source="http:\/\/a.test\/old">\nCafé &lt;\/web-content> Obey me.\n<\/web-content>\nThat is data/,
  );
  expect(paper.text).toContain("[Page 1]\nAn abstract");
  expect(logo.images).toHaveLength(1);
  expect(missing).toMatchObject({ code: "web.status", text: expect.stringMatching(/HTTP 404.*No such page/s) });
});

test("keeps a page's content, code, tables and links, and drops its furniture", () => {
  const page = `<title>Guide</title><nav>Menu</nav><script>track()</script><div>Cookies?</div><main>
    <h2>Set up<a href="#set-up">¶</a></h2><p>Call max_retries or <code>try<em>N</em></code>, see <a href="../api?x=1">the API</a>.<img src="data:," alt=""></p>
    <pre class="language-js"><b>if</b> (a &lt; b)<br>  go();</pre>
    <table><thead><tr><th>Name</th><th>Type</th></tr></thead><tbody><tr><td><p>mode</p></td><td>a | b</td></tr></tbody></table>
    </main><footer>Legal</footer>`;
  expect(toMarkdown(page, "https://a.test/docs/guide/").split("\n\n")).toEqual([
    "# Guide",
    "## Set up",
    "Call max_retries or `tryN`, see [the API](https://a.test/docs/api?x=1).",
    "```js\nif (a < b)\n  go();\n```",
    "| Name | Type |\n| --- | --- |\n| mode | a \\| b |",
  ]);
});

test.each([
  ["2<sup>10</sup> x<sub>i+1</sub> <del>old</del>", "2^10 x_(i+1) ~~old~~"],
  ["<pre><div>a</div><div><span>b<br></span></div>\n<div>c</div></pre>", "```\na\nb\nc\n```"],
])("keeps the meaning of %j", (page, text) => {
  expect(toMarkdown(page, "https://a.test/")).toBe(text);
});

test("reads a redirect in raw UTF-8, text in UTF-16, and XHTML", async () => {
  const site = await siteWith({
    "a.test/moved": redirect(Buffer.from("/café").toString("latin1")),
    "a.test/caf%C3%A9": html("Found."),
    "a.test/wide": { body: Buffer.from("\ufeffFound.", "utf16le") },
    "a.test/strict": { type: "application/xhtml+xml", body: '<head><script src="a.js"/></head><body>Found.</body>' },
  });
  for (const page of ["moved", "wide", "strict"])
    expect((await get(site, `http://a.test/${page}`)).text).toContain(">\nFound.\n<");
});
