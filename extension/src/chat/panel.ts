// Hosts the webview in the side bar, and carries the messages between it and the extension.
import { randomBytes } from "node:crypto";
import * as vscode from "vscode";
import type { FromPanel, PanelRequest, ToPanel } from "../shared/messages";
import type { Chat } from "./chat";

export class Panel implements vscode.WebviewViewProvider {
  view?: vscode.WebviewView;
  private readonly visibility = new vscode.EventEmitter<void>();
  readonly onVisibility = this.visibility.event;
  private readonly requests = new vscode.EventEmitter<PanelRequest>();
  readonly onRequest = this.requests.event;
  private markAsReady = () => {};
  /** This resolves once a webview has got the state, and so hears of what changes it. */
  readonly ready = new Promise<void>((resolve) => (this.markAsReady = resolve));

  constructor(
    private readonly extensionUri: vscode.Uri,
    private readonly chat: Chat,
  ) {
    chat.onAction((action) => this.post(action));
  }

  resolveWebviewView(view: vscode.WebviewView): void {
    const dist = vscode.Uri.joinPath(this.extensionUri, "extension", "dist");
    this.view = view;
    view.webview.options = { enableScripts: true, localResourceRoots: [dist] };
    view.webview.html = pageHtml(view.webview, dist);
    view.webview.onDidReceiveMessage((message: FromPanel) => {
      if (message.type !== "ready") return this.requests.fire(message);
      this.post({ type: "state", state: this.chat.state });
      this.markAsReady();
      return this.chat.open();
    });
    view.onDidChangeVisibility(() => this.visibility.fire());
    view.onDidDispose(() => (this.view = undefined));
  }

  async reveal(): Promise<void> {
    await vscode.commands.executeCommand("creor.panel.focus");
    this.post({ type: "focusComposer" });
  }

  /** Brings the panel into view while `work` runs, and shows a failure there. */
  async revealAndRun(work: () => Promise<unknown>): Promise<void> {
    await Promise.all([this.chat.showingErrors(work), this.reveal()]);
  }

  post(message: ToPanel): void {
    void this.view?.webview.postMessage(message);
  }
}

function pageHtml(webview: vscode.Webview, dist: vscode.Uri): string {
  const nonce = randomBytes(16).toString("hex");
  const asset = (name: string) => webview.asWebviewUri(vscode.Uri.joinPath(dist, name)).toString();
  // The panel shows text that a model wrote, so the page may load nothing but its own files.
  const policy = [
    "default-src 'none'",
    `script-src 'nonce-${nonce}'`,
    `style-src ${webview.cspSource}`,
    `font-src ${webview.cspSource}`,
    "base-uri 'none'",
    "form-action 'none'",
  ];
  return `<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy.join("; ")}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="stylesheet" href="${asset("panel.css")}">
<title>Creor</title>
</head>
<body><div id="root"></div><script nonce="${nonce}" src="${asset("panel.js")}"></script></body>
</html>`;
}
