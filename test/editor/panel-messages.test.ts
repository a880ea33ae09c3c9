import http from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { openPanel } from "../support/panel.ts";
import { calls, commit, edit, finish, promptText, read, toolResults, write } from "../support/scripted-model.ts";

const lines = (...changed) =>
  Array.from({ length: 40 }, (_, n) => (changed.includes(n) ? `LINE ${n};\n` : `line ${n};\n`)).join("");

test("a change is reviewed, undone and restored by file and hunk", async () => {
  const { panel, button, disk, model, ended, choose, message, ...editor } = await openPanel({
    files: { "a.txt": lines(), ".drydock/checks.json": JSON.stringify({ docs: { exists: ["docs.md"], gate: true } }) },
    script: [
      calls(
        ...[1, 15, 30].map((n) => edit("a.txt", `line ${n};`, `LINE ${n};`)),
        write("lib/b.txt", "b\n"),
        write("c.txt", "c\n"),
        commit,
      ),
      { hold: new Promise(() => {}) },
      calls(commit),
      calls(finish),
    ],
  });
  await editor.send("Shout");
  await expect.poll(() => model.requests.length).toBe(2);
  await button("Stop").click();
  await button("Review draft").waitFor();
  await button("Override for this run").click();
  await button("Retry").click();

  const review = panel.getByRole("region", { name: "Review" });
  await review.getByText("docs failed").waitFor();
  await panel.getByRole("checkbox", { name: "Include c.txt" }).click();
  await panel.getByRole("checkbox", { name: "Include hunk 2 of a.txt" }).press("Space");
  await review.getByText("stale").waitFor();
  await panel.getByRole("textbox", { name: "Reason" }).fill("Too loud");
  for (const theme of ["light", "contrast", "dark"]) {
    await editor.theme(theme);
    await editor.body
      .and(panel.locator({ light: ".vscode-light", contrast: ".vscode-high-contrast", dark: ".vscode-dark" }[theme]))
      .waitFor();
    await editor.expectAccessible();
  }
  await button("Accept selected").click();
  await ended("All done.");
  expect([disk.read("a.txt"), disk.has("lib/b.txt"), disk.has("c.txt")]).toEqual([lines(1, 30), true, false]);
  expect(toolResults(model.requests.at(-1)).at(-1)).toMatch(/LINE 15[\s\S]+Too loud/);

  await button("Hunks of a.txt").click();
  await button("Undo hunk 1 of a.txt").click();
  await expect.poll(() => disk.read("a.txt")).toBe(lines(30));
  await button("Undo file lib/b.txt").click();
  await expect.poll(() => disk.has("lib/b.txt")).toBe(false);
  await button("Redo hunk 1 of a.txt").click();
  await expect.poll(() => disk.read("a.txt")).toBe(lines(1, 30));
  await button("Redo").click();
  await expect.poll(() => disk.has("lib/b.txt")).toBe(true);
  await editor.expectAccessible();

  await editor.conversation.press("Home");
  await choose("Restore to here", /chat and files/);
  await expect.poll(() => message.inputValue()).toBe("Shout");
  expect([disk.read("a.txt"), disk.has("lib/b.txt")]).toEqual([lines(), false]);
});

test("text from models, files and tools stays text, and paths and code can be used", async () => {
  const loads = [];
  const server = http.createServer((request, response) => loads.push(request.url) && response.end());
  await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
  onTestFinished(() => void server.close());
  const url = `http://127.0.0.1:${server.address().port}`;
  const markup = `<img src="${url}/tag.png" onerror="window.acted=1"><script>window.acted=1</script>`;
  const text = [
    markup,
    `![picture](${url}/image.png) [new chat](command:drydock.newChat) [script](javascript:window.acted=1)`,
    `\`\`\`html\n${markup}\n\`\`\``,
    "The fault is in src/b.js:2.",
    "```js\nconst $fixed = 1;\n```",
  ].join("\n\n");
  const { page, panel, button, body, ended, conversation, ...editor } = await openPanel({
    files: { "a.html": markup, "src/b.js": "one\n\nthree\n" },
    script: [
      { thinking: `Pondering ${markup}`, ...calls(read("a.html"), read("src/b.js"), [markup, { markup }]) },
      { text },
    ],
  });
  await editor.send(markup);
  await ended("The fault is in");
  expect(await conversation.getByText("Pondering").count()).toBe(0);
  for (const name of ["Thought", "Explored 2 files", "Read a.html"]) await button(name).click();
  await conversation.locator(".output", { hasText: markup }).waitFor();
  await conversation.getByText("new chat").click();
  await conversation.locator(".hljs-tag").first().waitFor();
  expect(await body.locator("img, script, [onerror]").count()).toBe(0);
  const targets = await body.locator("a").evaluateAll((links) => links.map((link) => link.getAttribute("href")));
  expect(targets.filter((href) => href !== "#" && !href.startsWith(url))).toEqual([]);
  await editor.expectAccessible();

  await panel.getByRole("link", { name: "src/b.js:2" }).click();
  await expect.poll(() => editor.host((vscode) => vscode.window.activeTextEditor?.selection.active.line)).toBe(1);
  await button("Insert at cursor").last().click();
  await expect.poll(async () => (await editor.buffer("src/b.js")).text).toBe("one\nconst $fixed = 1;\nthree\n");
  await button("Copy code").last().click();
  await expect.poll(() => editor.host((vscode) => vscode.env.clipboard.readText())).toBe("const $fixed = 1;");

  // Should markup ever get in, the page's policy still stops it.
  await body.evaluate((element, html) => {
    window.blocked = [];
    document.addEventListener("securitypolicyviolation", (event) => window.blocked.push(event.effectiveDirective));
    element.insertAdjacentHTML("beforeend", html);
  }, markup);
  await expect
    .poll(() => body.evaluate(() => window.blocked))
    .toEqual(expect.arrayContaining(["img-src", "script-src-attr"]));
  expect([await body.evaluate(() => window.acted), loads]).toEqual([undefined, []]);
});

test("chats run side by side, and can be edited, forked, found, renamed, exported and deleted", async () => {
  const slow = Promise.withResolvers();
  const { page, panel, button, model, disk, ended, choose, dialog, conversation, ...editor } = await openPanel({
    files: { "AGENTS.md": "Be brief.\n" },
    script: [
      { text: "About barnacles.", hold: slow.promise },
      { text: "First plan." },
      { text: "Second plan." },
      { text: "Built." },
    ],
  });
  await editor.send("Slow task");
  await conversation.getByText("About barnacles.").waitFor();
  await editor.command("Drydock: New Chat");
  await panel.getByRole("button", { name: /Slow task working/ }).waitFor();
  await choose(/^Profile:/, /^Plan/);
  await editor.send("Plan a hull");
  await ended("First plan.");
  slow.resolve();

  await button("Edit and resend").click();
  await panel.getByRole("textbox", { name: "Edited text" }).fill("Plan a mast");
  await page.keyboard.press("Enter");
  await ended("Second plan.");
  expect(promptText(model.requests[2])).not.toMatch(/Plan a hull|First plan/);
  await button("Used 1 rule").click();
  await conversation.getByText("AGENTS.md").waitFor();
  await button("Continue with code").click();
  await ended("Built.");
  await button("Profile: code").waitFor();

  await button("Fork from here").last().click();
  await panel.getByRole("heading", { name: /\(fork\)/ }).waitFor();
  await expect.poll(() => editor.message.inputValue()).toBe("Go ahead.");
  expect(await conversation.getByText("Built.").count()).toBe(0);
  await choose("Chat actions", "Delete");
  await dialog.getByRole("button", { name: "Delete" }).click();

  await button("Show all").click();
  const chats = panel.getByRole("list", { name: "Chats" }).getByRole("listitem");
  await expect.poll(() => chats.count()).toBe(2);
  await panel.getByRole("textbox", { name: "Search chats" }).fill("barnacles");
  await expect.poll(() => chats.count()).toBe(1);
  await editor.expectAccessible();
  await choose("Actions for Slow task", "Rename");
  await panel.getByRole("textbox", { name: "Title" }).fill("Scraping");
  await page.keyboard.press("Enter");
  await choose("Actions for Scraping", "Export as Markdown");
  const target = page.locator(".quick-input-box input");
  await expect.poll(() => target.inputValue()).toMatch(/scraping\.md$/);
  await page.locator(".quick-input-widget").getByRole("button", { name: "OK" }).click();
  await expect.poll(() => disk.has("scraping.md") && disk.read("scraping.md")).toContain("About barnacles.");

  await choose("Actions for Scraping", "Open in editor");
  await page.getByRole("tab", { name: /Scraping/ }).waitFor();
  const tab = page
    .frameLocator('iframe.webview[src*="extensionId=drydock"]:not([src*="webviewView"])')
    .frameLocator("#active-frame");
  await tab.getByText("About barnacles.").waitFor();
});
