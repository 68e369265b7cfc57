// Connects the webview to the extension host.
import type { FromPanel, PanelCommand } from "../src/shared/messages";

declare function acquireVsCodeApi(): {
  postMessage(message: FromPanel): void;
  getState(): { typed: string } | undefined;
  setState(state: { typed: string }): void;
};

const api = acquireVsCodeApi();

export function post(message: FromPanel): void {
  api.postMessage(message);
}

export function runCommand(command: PanelCommand): void {
  post({ type: "run", command });
}

/** Sends a prompt for a button. The editor's selection does not go with it. */
export function sendPrompt(prompt: string): void {
  post({ type: "send", message: { prompt }, attachSelection: false });
}

/** Stores the composer's text, so that it outlives a reload of the window. */
export function saveComposerText(typed: string): void {
  api.setState({ typed });
}

export function savedComposerText(): string {
  return api.getState()?.typed ?? "";
}
