import * as vscode from "vscode";
import { watchAttention } from "./attention";
import { Chat } from "./chat";
import { choose, manageGrants, nextMode } from "./controls";
import { Diffs } from "./diffs";
import { showPlace } from "./focus";
import { registerHunkActions } from "./hunkActions";
import type { Intent } from "./messages";
import { Panel } from "./panel";

let running: Chat | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const chat = (running = new Chat(context));
  const panel: Panel = new Panel(context.extensionUri, chat, route);
  const diffs = new Diffs(chat, panel);

  const commands = {
    open: () => panel.reveal(),
    stop: () => chat.stop(),
    restart: () => chat.restart(),
    showLog: () => chat.backend.log.show(),
    nextMode: () => nextMode(chat),
    chooseMode: () => choose(chat, "mode"),
    choosePermissions: () => choose(chat, "policy"),
    chooseSandbox: () => choose(chat, "sandbox"),
    manageGrants: () => manageGrants(chat),
    newChat: () => Promise.all([chat.newChat(), panel.reveal()]),
    chooseModel: () => {
      chat.set({ choosingModel: true });
      return panel.reveal();
    },
  };

  function route(intent: Intent): unknown {
    switch (intent.type) {
      case "run":
        return intent.command === "openFolder"
          ? vscode.commands.executeCommand("vscode.openFolder")
          : commands[intent.command]();
      case "showProposal":
        return chat.guarded(() => diffs.showProposal(intent.approvalId, intent.path, { preview: false }));
      case "showChange":
        return chat.guarded(() => diffs.showChange(intent.turn, intent.path, intent.exists));
      case "showPlace":
        return chat.guarded(() => showPlace(intent));
      default:
        return chat.handle(intent);
    }
  }

  /** The backend checks and completes creor.json. */
  function helpWith({ uri }: vscode.TextDocument): void {
    if (uri.scheme === "file" && /\/creor\.jsonc?$/.test(uri.path)) void chat.open();
  }

  context.subscriptions.push(
    vscode.workspace.onDidOpenTextDocument(helpWith),
    chat,
    diffs,
    watchAttention(chat, panel),
    registerHunkActions(chat),
    vscode.window.registerWebviewViewProvider("creor.panel", panel, {
      webviewOptions: { retainContextWhenHidden: true },
    }),
    ...Object.entries(commands).map(([name, run]) => vscode.commands.registerCommand(`creor.${name}`, run)),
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
