// This is the extension's entry point. It creates the parts and connects them.
//
// Each folder imports only from the folders below it, and eslint.config.mjs checks that.
//   review/   shows edits and plans in the editor, and takes the user's decisions there.
//   chat/     holds the state of the chats, and hosts the panel.
//   backend/  runs `creor serve`, and answers its requests to the editor.
//   editor/   wraps parts of VS Code: the selection, pickers, problems and terminals.
//   shared/   needs neither VS Code nor Node, because the webview runs it too.
import * as vscode from "vscode";
import { Chat } from "./chat/chat";
import { followRenames, renamesIn } from "./chat/chatFiles";
import { registerCodeActions } from "./chat/codeActions";
import { followFolders, moveToFolder } from "./chat/folders";
import { JobTerminals } from "./chat/jobTerminals";
import { Panel } from "./chat/panel";
import { send } from "./chat/sending";
import { SettingsPage } from "./chat/settingsPage";
import { registerStatusBar } from "./chat/statusBar";
import { createCommands } from "./commands";
import { folderOf } from "./editor/activeEditor";
import { KeyboardFocus } from "./editor/keyboard";
import { Picker } from "./editor/picker";
import { recordTerminals } from "./editor/terminal";
import { handlePanelRequest } from "./panelRequests";
import { ChangeDiffs } from "./review/changeDiffs";
import { Diffs } from "./review/diffs";
import { registerHunkActions } from "./review/hunkActions";
import { InPlaceEdits } from "./review/inPlace";
import { LandedReview } from "./review/landedReview";
import { PlanDocuments } from "./review/planDocuments";
import { registerProposalProblems } from "./review/proposalProblems";
import type { ChatArguments } from "./wire.generated";

const CONFIG_FILE = /\/creor\.jsonc?$/;

let activeChat: Chat | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const chat = new Chat(context);
  activeChat = chat;
  const panel = new Panel(context.extensionUri, chat);
  const keyboard = new KeyboardFocus(() => panel.reveal());
  const diffs = new Diffs(chat, panel, keyboard);
  const picker = new Picker(keyboard);
  const changeDiffs = new ChangeDiffs(chat, diffs.documents.files);
  const settingsPage = new SettingsPage(chat, picker);
  const plans = new PlanDocuments(chat);
  const commands = createCommands({ chat, panel, picker, settingsPage, changeDiffs });
  const jobTerminals = new JobTerminals(chat);
  const handlers = {
    chat,
    panel,
    diffs,
    changeDiffs,
    plans,
    settingsPage,
    picker,
    keyboard,
    commands,
    jobTerminals,
  };

  async function askAboutFile(message: ChatArguments, file: vscode.Uri): Promise<void> {
    await chat.connect();
    await moveToFolder(chat, folderOf(file));
    await send(chat, message);
  }

  /** The backend checks and completes creor.json, so it starts when one is opened. */
  function connectForConfigFile({ uri }: vscode.TextDocument): void {
    if (uri.scheme === "file" && CONFIG_FILE.test(uri.path)) void chat.open();
  }

  function restartIfInUse(): void {
    if (panel.view) void chat.restart();
  }

  context.subscriptions.push(
    chat,
    keyboard,
    diffs,
    changeDiffs,
    plans,
    settingsPage,
    jobTerminals,
    new LandedReview(chat, changeDiffs),
    new InPlaceEdits(chat, panel, diffs),
    registerProposalProblems(chat),
    chat.onSessionAction(({ sessionId, action }) => {
      const state = chat.stateOf(sessionId);
      if (state && action.type === "event") void followRenames(state, renamesIn(action.event));
    }),
    panel.onRequest((request) => chat.showingErrors(() => handlePanelRequest(request, handlers))),
    registerStatusBar(chat, panel),
    registerHunkActions(chat, diffs),
    registerCodeActions((message, file) => panel.revealAndRun(() => askAboutFile(message, file))),
    followFolders(chat),
    recordTerminals(),
    vscode.window.registerWebviewViewProvider("creor.panel", panel, {
      webviewOptions: { retainContextWhenHidden: true },
    }),
    ...Object.entries(commands).map(([name, run]) => vscode.commands.registerCommand(`creor.${name}`, run)),
    vscode.lm.onDidChangeChatModels(() => chat.afterEditorModelsChange()),
    vscode.window.onDidChangeActiveTextEditor(() => chat.showSelectionLabel()),
    vscode.window.onDidChangeTextEditorSelection(() => chat.showSelectionLabel()),
    vscode.workspace.onDidOpenTextDocument(connectForConfigFile),
    vscode.workspace.onDidSaveTextDocument(() => chat.afterSave()),
    vscode.workspace.onDidGrantWorkspaceTrust(restartIfInUse),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("creor.path")) restartIfInUse();
    }),
  );
  chat.showSelectionLabel();
  vscode.workspace.textDocuments.forEach(connectForConfigFile);
}

export async function deactivate(): Promise<void> {
  await activeChat?.backend.stop();
}
