import * as vscode from "vscode";
import { registerAskingActions } from "./askingActions";
import { watchAttention } from "./attention";
import { Chat } from "./chat";
import { complete } from "./completions";
import { choose, manageGrants, nextMode } from "./controls";
import { Diffs } from "./diffs";
import { existingFiles, focusArguments, folderOf, showPlace } from "./focus";
import { chooseFolder, followFolders, moveTo } from "./folders";
import { deleteChat, exportChat, listChats, listEntries, renameChat } from "./history";
import { registerHunkActions } from "./hunkActions";
import { Keyboard } from "./keyboard";
import type { Intent } from "./messages";
import { chooseEffort, chooseModel, saveModel } from "./modelPicker";
import { Panel } from "./panel";
import { Picker } from "./picker";
import { send, undo } from "./sending";
import { followTerminals } from "./terminal";

let running: Chat | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const chat = (running = new Chat(context));
  const panel: Panel = new Panel(context.extensionUri, chat, (intent) => chat.guarded(() => route(intent)));
  const keyboard = new Keyboard(() => panel.reveal());
  const picker = new Picker(keyboard);
  const diffs = new Diffs(chat, panel, keyboard);
  const inPanel = (work: () => Promise<unknown>) => Promise.all([chat.guarded(work), panel.reveal()]);

  const commands = {
    open: () => panel.reveal(),
    stop: () => chat.stop(),
    restart: () => chat.restart(),
    showLog: () => chat.backend.log.show(),
    chooseFolder: () => chat.guarded(() => chooseFolder(chat, picker)),
    nextMode: () => nextMode(chat),
    chooseMode: () => choose(chat, picker, "mode"),
    choosePermissions: () => choose(chat, picker, "policy"),
    chooseSandbox: () => choose(chat, picker, "sandbox"),
    chooseModel: () => chooseModel(chat, picker),
    chooseEffort: () => chooseEffort(chat, picker),
    manageGrants: () => manageGrants(chat, picker),
    newChat: () => inPanel(() => chat.switchTo()),
    showHistory: () => inPanel(() => listChats(chat, "")),
    showMemory: () => inPanel(() => listEntries(chat, { kind: "memory" })),
    showSchedules: () => inPanel(() => listEntries(chat, { kind: "schedules" })),
    exportChat: () => chat.guarded(() => exportChat(chat)),
    setUpModel: () => {
      chat.set({ choosingModel: true }, "stored");
      return panel.reveal();
    },
  };

  async function route(intent: Intent): Promise<unknown> {
    switch (intent.type) {
      case "run":
        return intent.command === "openFolder"
          ? vscode.commands.executeCommand("vscode.openFolder")
          : commands[intent.command]();
      case "send":
        return send(chat, { ...(intent.attach && focusArguments()), ...intent.message });
      case "answer":
        return chat.backend.request("creor/answer", intent.params);
      case "decide":
        return chat.backend.request("creor/decide", intent.params);
      case "undecide":
        return chat.backend.request("creor/undecide", intent.params);
      case "returnToComposer":
        return chat.set({ draft: { text: intent.text } });
      case "keyboard":
        return keyboard.follow(intent.isInPanel, intent.leftForPalette ?? false);
      case "keep":
      case "putBack":
      case "takeBack": {
        const changes = await chat.backend.request(`creor/${intent.type}`, intent.params);
        return chat.dispatch({ type: "changes", changes });
      }
      case "undo":
        return undo(chat, intent.request, intent.instead);
      case "complete":
        return complete(chat, intent.word);
      case "saveModel":
        return saveModel(chat, intent.form);
      case "dismiss":
        return intent.what === "model" ? chat.set({ choosingModel: false }) : chat.set({}, intent.what);
      case "showProposal":
        return diffs.showProposal(intent.approvalId, intent.path);
      case "showChange":
        return diffs.showChange(intent.turn, intent.path, intent.exists);
      case "showPlace":
        return showPlace(intent, chat.state);
      case "findPaths":
        await chat.settled();
        return panel.post({
          type: "paths",
          existing: await existingFiles(intent.paths, chat.state),
        });
      case "removeEntry":
        return listEntries(chat, intent.params);
      case "showEarlier":
        return chat.showEarlier();
      case "listChats":
        return listChats(chat, intent.query);
      case "openChat":
        return chat.switchTo(intent.id);
      case "renameChat":
        return renameChat(chat, intent.id, intent.title);
      case "deleteChat":
        return deleteChat(chat, intent.id);
      case "exportChat":
        return exportChat(chat, intent.id);
    }
  }

  /** The backend checks and completes creor.json. */
  function helpWith({ uri }: vscode.TextDocument): void {
    if (uri.scheme === "file" && /\/creor\.jsonc?$/.test(uri.path)) void chat.open();
  }

  context.subscriptions.push(
    vscode.workspace.onDidOpenTextDocument(helpWith),
    chat,
    keyboard,
    diffs,
    watchAttention(chat, panel),
    registerHunkActions(chat, diffs),
    registerAskingActions((message, uri) =>
      inPanel(async () => {
        await chat.connect();
        await moveTo(chat, folderOf(uri));
        await send(chat, message);
      }),
    ),
    followFolders(chat),
    followTerminals(),
    vscode.window.registerWebviewViewProvider("creor.panel", panel, {
      webviewOptions: { retainContextWhenHidden: true },
    }),
    ...Object.entries(commands).map(([name, run]) => vscode.commands.registerCommand(`creor.${name}`, run)),
    vscode.lm.onDidChangeChatModels(() => chat.afterEditorModelsChange()),
    vscode.window.onDidChangeActiveTextEditor(() => chat.showFocus()),
    vscode.window.onDidChangeTextEditorSelection(() => chat.showFocus()),
    vscode.workspace.onDidSaveTextDocument(() => chat.afterSave()),
    vscode.workspace.onDidGrantWorkspaceTrust(() => panel.view && chat.restart()),
    vscode.workspace.onDidChangeConfiguration(
      (change) => change.affectsConfiguration("creor.path") && panel.view && chat.restart(),
    ),
  );
  chat.showFocus();
  vscode.workspace.textDocuments.forEach(helpWith);
}

export async function deactivate(): Promise<void> {
  await running?.backend.stop();
}
