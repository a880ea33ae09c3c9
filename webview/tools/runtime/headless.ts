// The page that runs the tools in the system's browser.
import tools from "webview-tools";
import { serve } from "./serve.ts";
import { showStage } from "./stage.ts";

declare function toHost(json: string): void;

showStage();
Object.assign(globalThis, { fromHost: serve(tools, (message) => toHost(JSON.stringify(message))) });
