import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { openEditor } from "../support/editor.ts";
import { installDir } from "../support/scratch.ts";
import { calls, commit, edit, finish, toolResults } from "../support/scripted-model.ts";

const COUNTER = `import { useState } from "preact/hooks";
export function Counter() {
  const [count, setCount] = useState(0);
  return <button onClick={() => setCount(count + 1)}>Count {count}</button>;
}
`;
const files = {
  ".gitignore": "node_modules\n",
  "package.json": '{ "type": "module", "scripts": { "dev": "node node_modules/vite/bin/vite.js" } }',
  "tsconfig.json": '{ "compilerOptions": { "jsx": "react-jsx", "jsxImportSource": "preact" } }',
  "index.html": '<title>App</title><main></main><script type="module" src="/src/main.tsx"></script>',
  "src/main.tsx": `import { render } from "preact";
import { Counter } from "./counter.tsx";
render(<Counter />, document.querySelector("main"));
`,
  "src/counter.tsx": COUNTER,
};

/** Copies a package of this checkout, with those that it needs on this machine. */
function install(name, disk) {
  const [from, to] = [path.join(installDir, "node_modules", name), disk.at(`node_modules/${name}`)];
  if (!fs.existsSync(from) || fs.existsSync(to)) return;
  fs.cpSync(from, to, { recursive: true });
  const { dependencies, optionalDependencies } = JSON.parse(fs.readFileSync(path.join(from, "package.json"), "utf8"));
  for (const other of Object.keys({ ...dependencies, ...optionalDependencies })) install(other, disk);
}

test("the agent breaks and mends a Vite app in its browser, and the user tries the draft, on both back ends", async () => {
  const editor = await openEditor({ files });
  const { disk, model, page, panel } = editor;
  for (const name of ["vite", "preact"]) install(name, disk);
  const browser = (action, more) => ["browser", { action, ...more }];
  const running = page.frameLocator('iframe.webview[src*="simple-browser"]').frameLocator("#active-frame");

  for (const [sandbox, before, after] of [
    ["auto", "Count", "Clicks"],
    ["copy", "Clicks", "Presses"],
  ]) {
    const source = disk.read("src/counter.tsx");
    await editor.host(
      (vscode, value) => vscode.workspace.getConfiguration("drydock").update("sandbox", value, true),
      sandbox,
    );
    model.play(
      calls(["shell", { command: "npm run dev", background: true }], browser("open")),
      calls(edit("src/counter.tsx", `${before} {count}`, `${after} {total}`), browser("read")),
      calls(edit("src/counter.tsx", "{total}", "{count}"), browser("read"), browser("click", { ref: 1 })),
      calls(commit, finish),
    );
    await editor.send("Rename the counter");
    await editor.button("Try it").or(editor.button("Run")).waitFor({ timeout: 120_000 });
    if (await editor.button("Run").isVisible()) await editor.button("Run").click();
    await editor.button("Try it").click({ timeout: 120_000 });
    const [, opened, , broken, , , clicked] = toolResults(model.requests.at(-1));
    expect(opened).toContain(`button "${before} 0"`);
    expect(broken).toContain("total is not defined");
    expect(clicked).toContain(`No errors.\n\nTitle: App\nmain\n [1] button "${after} 1"`);

    await running
      .frameLocator("iframe")
      .getByRole("button", { name: `${after} 0` })
      .waitFor();
    await panel
      .getByRole("region", { name: "Review" })
      .getByRole("img", { name: /^Screenshot of/ })
      .waitFor();
    await editor.button(/^Open localhost:\d+$/).waitFor();
    await editor.screenshot(`dev-server-${sandbox}`);
    expect(disk.read("src/counter.tsx")).toBe(source);

    await editor.button(/^Accept/).click();
    await expect.poll(() => disk.read("src/counter.tsx")).toBe(COUNTER.replace("Count {", `${after} {`));
    await panel.getByText("All done.").last().waitFor();
    await editor.button("Stop npm run dev").click();
    await editor.button("Dismiss npm run dev").click();
    await editor.host((vscode) => vscode.commands.executeCommand("workbench.action.closeAllEditors"));
    await editor.command("Drydock: New Chat");
  }
});
