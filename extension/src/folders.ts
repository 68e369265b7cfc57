// A chat belongs to one workspace folder. Until its first message, that can change.
import * as vscode from "vscode";
import type { Chat } from "./chat";
import { editorsFolder } from "./focus";
import { type Picker, plainLabel } from "./picker";

const isEmpty = ({ state }: Chat) => !!state.session && !state.turns.length && !state.running;

/** The session whose folder the user picked. It no longer follows the editor. */
let picked: string | undefined;

/** An empty chat keeps its settings; a begun one gives way to a new one. */
export async function moveTo(chat: Chat, folder: string | undefined): Promise<void> {
  if (!folder || folder === chat.folder) return;
  await chat.switchTo(undefined, folder, isEmpty(chat) ? chat.state.session?.settings : undefined);
}

export async function chooseFolder(chat: Chat, picker: Picker): Promise<void> {
  await chat.connect();
  const choices = (vscode.workspace.workspaceFolders ?? []).map(({ name, uri }) => ({
    value: uri.toString(),
    label: plainLabel(name),
    description: plainLabel(uri.fsPath),
  }));
  const hint = isEmpty(chat) ? "For this chat" : "Another folder begins a new chat";
  const chosen = await picker.one({ title: "Folder", placeholder: hint, choices }, chat.folder);
  await moveTo(chat, chosen);
  if (chosen) picked = chat.sessionId;
}

export function followFolders(chat: Chat): vscode.Disposable {
  const follow = () =>
    chat.guarded(async () => {
      await chat.settled();
      if (isEmpty(chat) && picked !== chat.sessionId) await moveTo(chat, editorsFolder());
    });
  return vscode.Disposable.from(
    vscode.window.onDidChangeActiveTextEditor(follow),
    vscode.workspace.onDidChangeWorkspaceFolders(({ removed }) => {
      chat.showFolder();
      if (removed.some(({ uri }) => uri.toString() === chat.state.session?.folder))
        void chat.guarded(() => chat.switchTo());
    }),
  );
}
