// This is the webview's entry point.
import "@vscode/codicons/dist/codicon.css";
import { render } from "preact";
import { App } from "./App";
import { guardClicks } from "./clickGuard";
import { reportKeyboard } from "./keyboardReport";
import "./styles/base.css";
import "./styles/board.css";
import "./styles/drafts.css";
import "./styles/history.css";
import "./styles/markdown.css";
import "./styles/menu.css";
import "./styles/pages.css";
import "./styles/timeline.css";

const root = document.getElementById("root")!;
guardClicks(root);
reportKeyboard();
render(<App />, root);
