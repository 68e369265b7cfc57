// Defines the commands of the chat. Each is registered as `creor.<name>`, and the panel runs them too.
import type { Chat } from "./chat/chat";
import { chooseFolder } from "./chat/folders";
import { exportChat, listChats, listEntries } from "./chat/history";
import { chooseEffort, chooseModel, showModelSetup } from "./chat/modelPicker";
import type { Panel } from "./chat/panel";
import { chooseSetting, manageGrants, nextMode } from "./chat/sessionPickers";
import type { Picker } from "./editor/picker";

export type Commands = ReturnType<typeof createCommands>;

export function createCommands(chat: Chat, panel: Panel, picker: Picker) {
  return {
    open: () => panel.reveal(),
    stop: () => chat.cancelTurn(),
    restart: () => chat.restart(),
    showLog: () => chat.backend.log.show(),
    chooseFolder: () => chat.showingErrors(() => chooseFolder(chat, picker)),
    nextMode: () => nextMode(chat),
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
    setUpModel: () => {
      showModelSetup(chat);
      return panel.reveal();
    },
  };
}
