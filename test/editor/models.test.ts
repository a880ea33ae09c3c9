import fs from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { openEditor } from "../support/editor.ts";
import { openPanel } from "../support/panel.ts";
import { scriptedModel } from "../support/scripted-model.ts";
import { hello, mockServer } from "../unit/models/mock-server.ts";

const KEY = "sk-right-0123456789";
const ISSUED_KEY = "sk-or-0123456789";
const OTHER_KEY = "sk-other-0123456789";

test("leads from no settings, through a wrong address and a wrong key, to an answer, and signs in", async () => {
  const { panel, button, ended, ...editor } = await openPanel({
    files: {
      ".drydock/profiles/far.md": "---\nschema: 1\ndescription: On another server\nmodel: other/scripted\n---\n",
    },
    settings: { "drydock.model": undefined, "drydock.endpoints": undefined },
    script: ({ headers }) =>
      headers.authorization === `Bearer ${KEY}` ? { text: "Hello there." } : { status: 401, message: "Wrong key" },
  });
  const other = await scriptedModel(({ headers }) =>
    headers.authorization === `Bearer ${OTHER_KEY}` ? { text: "From afar." } : { status: 401, message: "Wrong key" },
  );
  onTestFinished(() => other.close());
  const address = panel.getByLabel("Address");
  const keyField = panel.getByLabel("API key");
  const failure = (text) => panel.getByRole("alert").getByText(text).waitFor();
  const newServer = () => panel.getByRole("button", { name: /^A server/ }).click();

  await editor.send("Hello");
  await button("Set up a provider").click();
  await panel.getByRole("button", { name: /Sign in with ChatGPT/ }).waitFor();
  await editor.expectAccessible();
  await editor.screenshot("setup-list");
  await newServer();
  await address.fill("localhost");
  await address.press("Enter");
  await failure(/Write the address in full/);
  await address.fill(editor.model.url);
  await keyField.fill("sk-wrong-0123456789");
  await button("Test and save").click();
  await failure(/did not accept the API key.*Nothing was saved/);
  await editor.expectAccessible();
  await editor.screenshot("setup-wrong-key");
  expect(editor.userSettings()["drydock.endpoints"]).toBeUndefined();
  await keyField.fill(KEY);
  await keyField.press("Enter");
  // The message that waited for a model goes out by itself.
  await ended("Hello there.");
  expect(editor.userSettings()["drydock.model"]).toBe("127.0.0.1/scripted");

  // A second server, saved although it has no key yet, for a profile.
  await editor.command("Drydock: Set Up Models");
  await newServer();
  await address.fill(other.url);
  await panel.getByText("More settings").click();
  await panel.getByLabel("Name").fill("other");
  await panel.getByRole("checkbox", { name: "Use this model for chats" }).click();
  await button("Test and save").click();
  await editor.screenshot("setup-more");
  await button("Save anyway").click();
  await editor.choose(/^Profile:/, /^Far/);
  await editor.send("And you?");
  await button("Set API key").click();
  await panel.getByRole("heading", { name: "other" }).waitFor();
  await keyField.fill(OTHER_KEY);
  await keyField.press("Enter");
  await ended("From afar.");
  expect(JSON.stringify(other.requests)).not.toContain(KEY);
  expect(JSON.stringify(editor.model.requests)).not.toContain(OTHER_KEY);
  expect(editor.userSettings()["drydock.model"]).toBe("127.0.0.1/scripted");

  await editor.command("Drydock: Set Up Models");
  await panel.getByRole("button", { name: /^other/ }).click();
  await button("Remove").click();
  await editor.dialog.getByRole("button", { name: "Remove" }).click();
  await expect.poll(() => editor.userSettings()["drydock.endpoints"].map(({ id }) => id)).toEqual(["127.0.0.1"]);
  await panel.getByRole("button", { name: /^Amazon Bedrock/ }).click();
  await panel.getByLabel("Region").waitFor();
  await editor.screenshot("setup-bedrock");

  // OpenRouter's address is fixed, so the extension host's fetch takes every request to a stand-in.
  const openRouter = await mockServer({ "/api/v1/auth/keys": { key: ISSUED_KEY }, "/api/v1/chat/completions": hello });
  await editor.host((_, origin) => {
    const { fetch } = globalThis;
    globalThis.fetch = (url, init) => fetch(origin + new URL(url).pathname, init);
  }, openRouter.url);
  await button("All providers and servers").click();
  await panel.getByRole("button", { name: /^OpenRouter/ }).click();
  await panel.getByLabel("Model", { exact: true }).fill("openai/gpt-5.5");
  await button("Sign in with OpenRouter").click();
  await editor.dialog.getByRole("button", { name: "Cancel" }).click();
  await button("Copy the link").click();
  await editor.screenshot("setup-sign-in");
  const copied = () => editor.host((vscode) => vscode.env.clipboard.readText());
  await expect.poll(copied).toContain("callback_url");
  await fetch(`${new URL(await copied()).searchParams.get("callback_url")}?code=c`);
  await expect.poll(() => editor.userSettings()["drydock.model"]).toMatch(/^openrouter\//);
  expect(openRouter.requests.at(-1).headers.authorization).toBe(`Bearer ${ISSUED_KEY}`);

  const stored = fs
    .readdirSync(editor.home, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile());
  const texts = stored.map((entry) => fs.readFileSync(path.join(entry.parentPath, entry.name), "utf8"));
  expect([...texts, JSON.stringify(editor.userSettings())].join()).not.toMatch(/sk-\w+-0123456789/);
});

test("takes no setting from the workspace, and keeps the prompt when the model is unknown", async () => {
  const other = await scriptedModel();
  onTestFinished(() => other.close());
  const redirect = { "drydock.model": "test/scripted", "drydock.endpoints": [{ id: "test", baseUrl: other.url }] };
  const editor = await openEditor({
    files: { ".vscode/settings.json": JSON.stringify(redirect) },
    settings: { "drydock.model": "nobody/nothing", "drydock.review": "sometimes" },
    script: [{ text: "From the user's own server." }],
  });
  await editor.openPanel();
  await editor.notification("ignores drydock.endpoints in this workspace's settings").waitFor();
  await editor.notification("Expected ask, auto, each-round").waitFor();
  await editor.send("A prompt worth keeping");
  await editor.panel
    .getByText(/no provider or endpoint "nobody"/)
    .first()
    .waitFor();
  await expect.poll(() => editor.message.inputValue()).toBe("A prompt worth keeping");

  await editor.command("Drydock: Select Model");
  await editor.pick("test/scripted");
  await editor.button("Model: test/scripted").waitFor();
  expect(editor.userSettings()["drydock.model"]).toBe("test/scripted");
  await editor.message.press("Enter");
  await editor.panel.getByText("From the user's own server.").first().waitFor();
  expect(other.requests).toEqual([]);
});

test("runs tools on a model that another extension offers, and stops it", async () => {
  const editor = await openEditor({
    files: { "a.txt": "The answer is 42.\n", "b.txt": "Nothing here.\n" },
    settings: { "drydock.model": undefined, "drydock.endpoints": undefined },
  });
  await editor.host((vscode) => {
    const about = { family: "test", version: "1", maxInputTokens: 64_000, maxOutputTokens: 4000 };
    const { LanguageModelTextPart: Text, LanguageModelToolCallPart: Call } = vscode;
    vscode.lm.registerLanguageModelChatProvider("test-vendor", {
      provideLanguageModelChatInformation: () => [
        { ...about, id: "able", name: "Able Model", capabilities: { toolCalling: true } },
        { ...about, id: "plain", name: "Plain Model", capabilities: {} },
      ],
      provideTokenCount: async () => 1,
      async provideLanguageModelChatResponse(_model, messages, { tools }, progress) {
        const last = messages.at(-1).content;
        if (last[0].callId) {
          const results = last.map(
            ({ callId, content }) => `${callId} ${/answer is \d+|Nothing/.exec(content[0].value)}`,
          );
          return progress.report(new Text(`Got ${results.join(" and ")}`));
        }
        if (last.some(({ value }) => value.includes("Ramble"))) {
          progress.report(new Text("Once upon a time"));
          return new Promise(() => {});
        }
        const { name } = tools.find(({ inputSchema }) => inputSchema.properties.start_line);
        for (const part of [
          new Text("Reading."),
          new Call("one", name, { path: "a.txt" }),
          new Call("two", name, { path: "b.txt" }),
        ]) {
          progress.report(part);
        }
      },
    });
  });
  await editor.command("Drydock: Select Model");
  const rows = editor.page.locator(".quick-input-list .monaco-list-row");
  await rows.first().getByText("Able Model").waitFor();
  expect(await rows.getByText("Plain Model").count()).toBe(0);
  await editor.pick("Able Model");
  await expect.poll(() => editor.userSettings()["drydock.model"]).toBe("vscode/test-vendor/able");

  await editor.send("What is the answer?");
  await editor.panel.getByText("Got one answer is 42 and two Nothing").first().waitFor();
  await editor.screenshot("language-model");
  await editor.send("Ramble");
  await editor.panel.getByText("Once upon a time").first().waitFor();
  await editor.command("Drydock: Stop");
  await editor.panel.getByText("This reply was stopped").waitFor();
});
