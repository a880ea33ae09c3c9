// The page of the editor tab in which the user plays with a previewed page.
import type { PackedPage } from "../../../src/protocol/preview.ts";
import { openPage } from "./page-frame.ts";
import { serveTools, type WebviewTool } from "./serve.ts";
import { showStage } from "./stage.ts";

const showPage: WebviewTool<PackedPage, string> = {
  name: "show-page",
  description: "Show a packed page until the user follows a link, and return the link's path.",
  parameters: { type: "object" },
  internal: true,
  run: (page, { readFile }) =>
    new Promise((resolve) => {
      const frame = openPage(page, {
        live: true,
        readFile,
        receive(message) {
          if (message.kind !== "navigate") return;
          frame.remove();
          resolve(message.path);
        },
      });
    }),
};

showStage();
serveTools(acquireVsCodeApi(), [showPage]);
