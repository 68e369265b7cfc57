// Turns drafts on and off, lists them, discards one, and opens a terminal in one.
import * as vscode from "vscode";
import { escapeIcons, type Picker } from "../editor/picker";
import type { Chat } from "./chat";
import { folderPath } from "./chatFiles";
import type { Panel } from "./panel";
import { send } from "./sending";
import { withSession } from "./sessionPickers";

export function toggleDraft(chat: Chat): Promise<void> {
  return withSession(chat, ({ in_draft }) => chat.syncSettings({ draft: !in_draft }));
}

/** Goes to the chat of the draft that the user picks. If that chat is gone, reviews the draft here. */
export async function chooseDraft(chat: Chat, picker: Picker, panel: Panel): Promise<void> {
  await chat.connect();
  const { drafts } = await chat.backend.request("creor/drafts", { folder: chat.folder });
  if (!drafts.length) {
    void vscode.window.showInformationMessage("There are no drafts in this folder.");
    return;
  }
  const choices = drafts.map(({ id, title, status }) => ({
    value: id,
    label: escapeIcons(title),
    description: status,
  }));
  const chosenId = await picker.pickOne({ title: "Drafts", placeholder: "Go to a draft", choices });
  const chosen = drafts.find(({ id }) => id === chosenId);
  if (!chosen) return;
  await panel.reveal();
  await chat.switchTo(chosen.session).catch(() => send(chat, { prompt: `/drafts review ${chosen.id}` }));
}

/** Undo cannot bring a draft back, so the user is asked first. */
export async function discardDraft(chat: Chat, id: string): Promise<void> {
  const detail = "What you have not applied is lost. Your own files stay as they are.";
  const answer = await vscode.window.showWarningMessage(
    "Discard the draft?",
    { modal: true, detail },
    "Discard",
  );
  if (answer) await send(chat, { prompt: `/drafts discard ${id}` });
}

export async function openDraftTerminal(chat: Chat, id: string): Promise<void> {
  const terminal = vscode.window.createTerminal({
    name: `Draft ${id.slice(0, 6)}`,
    iconPath: new vscode.ThemeIcon("layers-active"),
    shellPath: await chat.backend.program(),
    shellArgs: ["drafts", "shell", id],
    cwd: folderPath(chat.state),
    env: { SHELL: vscode.env.shell },
    isTransient: true,
  });
  terminal.show();
}
