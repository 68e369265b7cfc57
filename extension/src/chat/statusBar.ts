// Shows that Creor is working or waiting: in the status bar, and by a badge and a notification
// while the panel is hidden.
import * as vscode from "vscode";
import type { PanelState } from "../shared/state";
import type { Approval } from "../wire.generated";
import type { Chat } from "./chat";
import type { Panel } from "./panel";

interface Status {
  /** This is the first approval that waits, or else the first background chat that does. */
  waiting?: { id: string; kind?: Approval["kind"] };
  isRunning: boolean;
  needsRestart: boolean;
  model?: string | null;
  isPanelHidden: boolean;
  /** What waits is the review of an edit in place, which opens by itself. */
  isShownInPlace: boolean;
}

function waitingChats({ backgroundChats }: PanelState) {
  return backgroundChats.filter(({ status }) => status === "waiting");
}

function firstWaiting(state: PanelState): Status["waiting"] {
  const [approval] = state.approvals;
  if (approval) return { id: approval.id, kind: approval.kind };
  return waitingChats(state)[0];
}

function statusOf(state: PanelState, isPanelHidden: boolean): Status {
  return {
    waiting: firstWaiting(state),
    isRunning: state.running || state.backgroundChats.some(({ status }) => status === "running"),
    needsRestart: state.problem?.fix === "restart",
    model: state.session?.model ?? state.model?.model,
    isPanelHidden,
    isShownInPlace: Boolean(state.isEditingInPlace) && state.approvals[0]?.kind === "edit",
  };
}

function statusText({ waiting, isRunning, needsRestart }: Status): string {
  if (waiting) return "$(bell-dot) Creor: waiting for you";
  if (isRunning) return "$(loading~spin) Creor";
  if (needsRestart) return "$(error) Creor";
  return "$(comment-discussion) Creor";
}

/** The message holds none of the model's text, because notifications turn Markdown into links. */
async function notifyOfWaiting(kind: Approval["kind"] | undefined): Promise<void> {
  let subject = "a question";
  if (kind === "edit") subject = "an edit";
  if (kind === "command") subject = "a command";
  const message = `Creor is waiting for you to review ${subject}.`;
  const chosen = await vscode.window.showInformationMessage(message, "Review");
  if (chosen) await vscode.commands.executeCommand("creor.open");
}

export function registerStatusBar(chat: Chat, panel: Panel): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("creor.status", vscode.StatusBarAlignment.Right, 100);
  item.name = "Creor";
  item.command = "creor.open";
  let notifiedId: string | undefined;
  let drawnStatus: string | undefined;

  function draw(status: Status): void {
    item.text = statusText(status);
    item.tooltip = status.model ? `Open Creor (${status.model})` : "Open Creor";
    item.backgroundColor = status.waiting
      ? new vscode.ThemeColor("statusBarItem.warningBackground")
      : undefined;
    if (!panel.view) return;
    const waitingCount = chat.state.approvals.length + waitingChats(chat.state).length;
    panel.view.badge = {
      value: status.isPanelHidden ? waitingCount : 0,
      tooltip: status.waiting ? "Creor is waiting for you" : "",
    };
  }

  function notifyOnce({ waiting, isPanelHidden, isShownInPlace }: Status): void {
    if (!waiting) {
      notifiedId = undefined;
    } else if (isPanelHidden && !isShownInPlace && notifiedId !== waiting.id) {
      notifiedId = waiting.id;
      void notifyOfWaiting(waiting.kind);
    }
  }

  /** This runs for every streamed token, so it draws only what has changed. */
  function update(): void {
    const status = statusOf(chat.state, !panel.view?.visible);
    const serialized = JSON.stringify(status);
    if (serialized === drawnStatus) return;
    drawnStatus = serialized;
    draw(status);
    notifyOnce(status);
  }

  update();
  item.show();
  return vscode.Disposable.from(item, chat.onAction(update), panel.onVisibility(update));
}
