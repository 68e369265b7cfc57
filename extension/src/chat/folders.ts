// Decides which workspace folder a chat belongs to. That can change until its first message.
import * as vscode from "vscode";
import { folderOfActiveFile } from "../editor/activeEditor";
import { escapeIcons, type Picker } from "../editor/picker";
import type { Chat } from "./chat";

/** The user picked the folder of this session, so it no longer follows the active file. */
let pinnedSessionId: string | undefined;

function isEmpty({ state }: Chat): boolean {
  if (!state.session) return false;
  return !state.turns.length && !state.running;
}

/** Starts a new chat in the folder. If the present chat is still empty, its settings carry over. */
export async function moveToFolder(chat: Chat, folder: string | undefined): Promise<void> {
  if (!folder || folder === chat.folder) return;
  const settings = isEmpty(chat) ? chat.state.session?.settings : undefined;
  await chat.switchTo(undefined, folder, settings);
}

export async function chooseFolder(chat: Chat, picker: Picker): Promise<void> {
  await chat.connect();
  const choices = (vscode.workspace.workspaceFolders ?? []).map(({ name, uri }) => ({
    value: uri.toString(),
    label: escapeIcons(name),
    description: escapeIcons(uri.fsPath),
  }));
  const placeholder = isEmpty(chat)
    ? "Choose the folder for this chat"
    : "Choosing another folder starts a new chat";
  const chosen = await picker.pickOne({ title: "Folder", placeholder, choices }, chat.folder);
  await moveToFolder(chat, chosen);
  if (chosen) pinnedSessionId = chat.sessionId;
}

/** Moves an empty chat along with the active file, and leaves a chat whose folder is removed. */
export function followFolders(chat: Chat): vscode.Disposable {
  async function followActiveFile(): Promise<void> {
    await chat.settled();
    if (isEmpty(chat) && pinnedSessionId !== chat.sessionId) await moveToFolder(chat, folderOfActiveFile());
  }

  function afterFoldersChange({ removed }: vscode.WorkspaceFoldersChangeEvent): void {
    chat.showFolderName();
    const lostItsFolder = removed.some(({ uri }) => uri.toString() === chat.state.session?.folder);
    if (lostItsFolder) void chat.showingErrors(() => chat.switchTo());
  }

  return vscode.Disposable.from(
    vscode.window.onDidChangeActiveTextEditor(() => chat.showingErrors(followActiveFile)),
    vscode.workspace.onDidChangeWorkspaceFolders(afterFoldersChange),
  );
}
