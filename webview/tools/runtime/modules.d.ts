/** The default export of each file in webview/tools/. The build writes this module. */
declare module "webview-tools" {
  const tools: import("./serve.ts").WebviewTool[];
  export default tools;
}

/** Imported as text, to be run in a frame. */
declare module "@mermaid-js/tiny/dist/mermaid.tiny.js" {
  const source: string;
  export default source;
}
