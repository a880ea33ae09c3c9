import { randomBytes } from "node:crypto";
import * as vscode from "vscode";
import { stageHead } from "../../tools/providers/preview/stage-head.ts";

/** Loads the panel into a webview that can run our bundle and reach nothing else. With `play`, it shows only that page. */
export function loadPage(webview: vscode.Webview, extensionUri: vscode.Uri, place: "view" | "tab", play = ""): void {
  const root = vscode.Uri.joinPath(extensionUri, "dist", "webview");
  const asset = (name: string) => webview.asWebviewUri(vscode.Uri.joinPath(root, name));
  const nonce = randomBytes(16).toString("base64");
  const policy = [
    "default-src 'none'",
    // The entry's nonce passes to the chunks that it imports.
    `script-src 'nonce-${nonce}'`,
    `style-src ${webview.cspSource}`,
    `font-src ${webview.cspSource}`,
    "img-src data:",
    "base-uri 'none'",
    "form-action 'none'",
  ];
  // Previewed pages inherit the leave to have forms; the policy keeps any from being sent.
  webview.options = { enableScripts: true, enableForms: true, enableCommandUris: false, localResourceRoots: [root] };
  webview.html = `<!doctype html>
<html lang="en" data-place="${place}" data-play="${encodeURIComponent(play.toWellFormed())}">
<head>
<meta charset="utf-8">
${stageHead(webview.cspSource)}
<meta http-equiv="Content-Security-Policy" content="${policy.join("; ")}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Drydock</title>
<link rel="stylesheet" href="${asset("main.css")}">
<script type="module" nonce="${nonce}" src="${asset("main.js")}"></script>
</head>
<body></body>
</html>`;
}
