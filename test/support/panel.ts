import axe from "axe-core";
import { expect } from "vitest";
import { openEditor } from "./editor.ts";

/** `openEditor` with the panel open, and short ways to its controls. */
export async function openPanel(options) {
  const editor = await openEditor(options);
  const { panel } = editor;
  await editor.openPanel();
  const button = (name) => panel.getByRole("button", { name, exact: true });
  const body = panel.locator("body");
  return {
    ...editor,
    button,
    body,
    conversation: panel.getByRole("region", { name: "Conversation" }),
    /** Waits until a run has ended with this text. */
    async ended(text) {
      await panel.getByText(text).last().waitFor();
      await button("Stop").waitFor({ state: "detached" });
    },
    async choose(menu, option) {
      await panel.getByRole("button", { name: menu }).last().click();
      await panel.getByRole("option", { name: option }).first().click();
    },
    async expectAccessible() {
      const frame = await (await body.elementHandle()).ownerFrame();
      await frame.evaluate(`void (window.axe || (() => { ${axe.source} })())`);
      const { violations } = await frame.evaluate("axe.run()");
      const grave = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
      expect(
        grave.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`)),
      ).toEqual([]);
    },
  };
}

/** The page that is being played in a panel or a tab. */
export const playerOf = (webview) => webview.frameLocator("#player").frameLocator("iframe");
