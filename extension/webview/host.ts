// Connects the webview to the extension host.
import type { FromPanel, PanelCommand } from "../src/shared/messages";

/** This outlives a reload of the window. */
interface SavedState {
  /** This maps each chat to the text in its composer. */
  texts?: Record<string, string>;
  /** Before each chat had its own text, this held the only one. */
  typed?: string;
}

declare function acquireVsCodeApi(): {
  postMessage(message: FromPanel): void;
  getState(): SavedState | undefined;
  setState(state: SavedState): void;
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

export function saveComposerTexts(texts: Record<string, string>): void {
  api.setState({ texts });
}

export function savedComposerTexts(currentChat: string): Record<string, string> {
  const { texts, typed = "" } = api.getState() ?? {};
  return texts ?? { [currentChat]: typed };
}
