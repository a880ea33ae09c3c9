import "@vscode/codicons/dist/codicon.css";
import "./styles/base.css";
import "./styles/controls.css";
import "./styles/transcript.css";
import "./styles/markdown.css";
import "./styles/cards.css";
import "./styles/quiz.css";
import "./styles/jobs.css";
import "./styles/composer.css";
import "./styles/pages.css";
import "./styles/player.css";
import "./setup/setup.css";
import { render } from "preact";
import tools from "webview-tools";
import { App } from "./app.tsx";
import { vscode } from "./bridge.ts";
import { connect, listen } from "./connect.ts";
import { PanelPlayer, Player } from "./player/player.tsx";
import { serveTools } from "./tools/runtime/serve.ts";

const path = decodeURIComponent(document.documentElement.dataset.play ?? "");
if (path) {
  listen();
  render(<Player start={{ path }} />, document.body);
} else {
  serveTools(vscode, tools);
  connect();
  render([<PanelPlayer key="player" />, <App key="app" />], document.body);
}
