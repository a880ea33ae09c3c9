import { expect, test } from "vitest";
import { openEditor } from "../support/editor.ts";
import { calls, commit, edit, finish, toolResults } from "../support/scripted-model.ts";

const project = {
  "tsconfig.json": JSON.stringify({ compilerOptions: { strict: true, lib: ["es5"], types: [] } }),
  "cart.ts":
    'export function total(cents: number[]): number {\n  return cents.length;\n}\nexport const old: number = "wrong";\n',
  "receipt.ts":
    'import { total } from "./cart";\n\n// The total, in words.\nexport const line = "Sum: " + total([1]);\n',
  "notes.txt": "total\n",
};
const TOOLS = ["diagnostics", "find_definition", "find_references", "find_symbols", "rename_symbol"];

test("looks up symbols and renames into the draft, then reports only the errors that a commit caused", async () => {
  const editor = await openEditor({
    files: project,
    script: [
      calls(["load_tools", { names: TOOLS }]),
      calls(["diagnostics", { path: "cart.ts" }], ["diagnostics", { path: "notes.txt" }]),
      calls(
        edit("receipt.ts", "\n// The total", "\nexport const none = total([]);\n// The total"),
        ["find_definition", { path: "receipt.ts", symbol: "total", line: 5 }],
        ["find_references", { path: "cart.ts", symbol: "total" }],
        ["find_symbols", { query: "total" }],
        ["find_definition", { path: "receipt.ts", symbol: "none" }],
        ["rename_symbol", { path: "cart.ts", symbol: "total", new_name: "totalCents" }],
      ),
      calls(commit, finish),
      calls(edit("receipt.ts", "total([])", "totalCents([])"), commit, finish),
    ],
  });
  const { disk, model } = editor;
  await editor.send("Rename total");
  await editor.button("Accept all").waitFor();
  const [, errors, unknown, , definition, references, symbols, draftOnly, renamed] = toolResults(model.requests[3]);
  expect(errors).toMatch(/^cart\.ts:4: error \(ts 2322\)/);
  expect(unknown).toMatch(/^Unknown/);
  expect(definition).toMatch(/^cart\.ts:1: export function total.*\nThis describes the committed text/);
  expect(references).toContain('receipt.ts:5: export const line = "Sum: " + total([1]);');
  expect(symbols).toContain("cart.ts:1: function total");
  expect(draftOnly).toContain("only in your draft");
  expect(renamed).toMatch(/Renamed 3 of 3[\s\S]*receipt\.ts:3: export const none = total\(\[\]\);/);
  expect(disk.read("cart.ts")).toBe(project["cart.ts"]);

  await editor.button("Accept all").click();
  await expect.poll(() => model.requests.length).toBe(5);
  const [committed, refused] = toolResults(model.requests[4]).slice(-2);
  expect(committed).toContain("receipt.ts: line 3: Cannot find name 'total'");
  expect(committed).not.toContain("not assignable");
  expect(refused).toContain("Not run");

  await editor.button("Accept all").click();
  await editor.panel.getByText("All done.").first().waitFor();
  expect(disk.read("receipt.ts")).toBe(
    'import { totalCents } from "./cart";\n\nexport const none = totalCents([]);\n// The total, in words.\nexport const line = "Sum: " + totalCents([1]);\n',
  );
  expect(await editor.page.locator(".tabs-container .tab").count()).toBe(0);
  await editor.screenshot("language-tools");
});
