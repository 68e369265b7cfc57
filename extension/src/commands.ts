// Defines the commands of the chat. Each is registered as `creor.<name>`, and the panel runs them too.
import * as vscode from "vscode";
import { attach, chooseAttachments } from "./chat/attachments";
import type { Chat } from "./chat/chat";
import { chooseDraft, toggleDraft } from "./chat/drafts";
import { chooseFolder } from "./chat/folders";
import { exportChat, forkChat, listChats, listEntries } from "./chat/history";
import { chooseEffort, chooseModel, showModelSetup } from "./chat/modelPicker";
import type { Panel } from "./chat/panel";
import { chooseSetting, manageGrants, nextMode } from "./chat/sessionPickers";
import type { SettingsPage } from "./chat/settingsPage";
import type { Picker } from "./editor/picker";
import type { ChangeDiffs } from "./review/changeDiffs";

interface Parts {
  chat: Chat;
  panel: Panel;
  picker: Picker;
  settingsPage: SettingsPage;
  changeDiffs: ChangeDiffs;
}

export type Commands = ReturnType<typeof createCommands>;

export function createCommands({ chat, panel, picker, settingsPage, changeDiffs }: Parts) {
  /** The explorer passes the file that was clicked, and then all that are selected. */
  async function attachFiles(clicked?: vscode.Uri, selected?: unknown): Promise<void> {
    await panel.ready;
    if (!(clicked instanceof vscode.Uri)) await chooseAttachments(chat);
    else await attach(chat, Array.isArray(selected) ? (selected as vscode.Uri[]) : [clicked]);
    await panel.reveal();
  }

  return {
    open: () => panel.reveal(),
    stop: () => chat.cancelTurn(),
    restart: () => chat.restart(),
    showLog: () => chat.backend.log.show(),
    chooseFolder: () => chat.showingErrors(() => chooseFolder(chat, picker)),
    nextMode: () => nextMode(chat),
    toggleDraft: () => toggleDraft(chat),
    showDrafts: () => chat.showingErrors(() => chooseDraft(chat, picker, panel)),
    chooseMode: () => chooseSetting(chat, picker, "mode"),
    choosePermissions: () => chooseSetting(chat, picker, "policy"),
    chooseSandbox: () => chooseSetting(chat, picker, "sandbox"),
    chooseModel: () => chooseModel(chat, picker),
    chooseEffort: () => chooseEffort(chat, picker),
    manageGrants: () => manageGrants(chat, picker),
    newChat: () => panel.revealAndRun(() => chat.switchTo()),
    showHistory: () => panel.revealAndRun(() => listChats(chat, "")),
    showMemory: () => panel.revealAndRun(() => listEntries(chat, { kind: "memory" })),
    showSchedules: () => panel.revealAndRun(() => listEntries(chat, { kind: "schedules" })),
    exportChat: () => chat.showingErrors(() => exportChat(chat)),
    forkChat: () => panel.revealAndRun(() => forkChat(chat)),
    showSettings: () => panel.revealAndRun(() => settingsPage.show()),
    trustFolder: () => panel.revealAndRun(() => settingsPage.show()),
    addMcpServer: () => chat.showingErrors(() => settingsPage.addServer()),
    openUserConfig: () => chat.showingErrors(() => settingsPage.openConfig("user_file")),
    openProjectConfig: () => chat.showingErrors(() => settingsPage.openConfig("project_file")),
    showChanges: () => panel.revealAndRun(() => changeDiffs.showList()),
    showHelp: () => panel.revealAndRun(() => chat.connect().then(() => chat.showPage({ showsHelp: true }))),
    getStarted: async () => {
      const open = () =>
        vscode.commands.executeCommand("workbench.action.openWalkthrough", "creor.creor#start");
      // The first time that a new profile opens its welcome page, it shows VS Code's own walkthrough.
      await open();
      await open();
    },
    attachFiles: async (clicked?: vscode.Uri, selected?: unknown) => {
      if (!panel.view) await panel.reveal();
      await chat.showingErrors(() => attachFiles(clicked, selected));
    },
    setUpModel: () => {
      showModelSetup(chat);
      return panel.reveal();
    },
  };
}
