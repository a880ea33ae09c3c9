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
import { render } from "preact";
import { App } from "./app.tsx";
import { connect } from "./connect.ts";

connect();
render(<App />, document.body);
