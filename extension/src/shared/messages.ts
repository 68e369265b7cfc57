// Defines the messages that the webview and the extension host send to each other.
import type * as wire from "../wire.generated";
import type { Action, Page, PanelState, UndoRequest, UnsentMessage } from "./state";

export interface ModelForm {
  provider: string;
  model: string;
  key: string;
  baseUrl: string;
}

/** The panel may run these commands. */
export type PanelCommand =
  | "stop"
  | "newChat"
  | "showHistory"
  | "exportChat"
  | "forkChat"
  | "showSettings"
  | "showChanges"
  | "showHelp"
  | "getStarted"
  | "attachFiles"
  | "addMcpServer"
  | "openUserConfig"
  | "openProjectConfig"
  | "nextChange"
  | "showMemory"
  | "showSchedules"
  | "chooseModel"
  | "chooseEffort"
  | "setUpModel"
  | "restart"
  | "showLog"
  | "openFolder"
  | "chooseFolder"
  | "nextMode"
  | "toggleDraft"
  | "chooseMode"
  | "choosePermissions"
  | "chooseSandbox";

export type CodeAction = "copy" | "insert" | "apply" | "terminal";

/** The webview decides nothing. It asks the extension host for each of these. */
export type PanelRequest =
  | { type: "send"; message: wire.ChatArguments; attachSelection: boolean }
  | { type: "answer"; params: wire.AnswerParams }
  | { type: "decide"; params: wire.DecideParams }
  | { type: "undecide"; params: wire.UndecideParams }
  | { type: "returnToComposer"; text: string }
  | { type: "keyboard"; isInPanel: boolean; leftForPalette?: boolean }
  | { type: "showProposal"; approvalId: string; path: string; line?: number }
  | { type: "showWholeReview"; approvalId: string }
  | { type: "showTurnDiffs"; turn: string }
  | { type: "showChatDiffs"; path?: string }
  | { type: "previewRewind"; turn: string }
  | { type: "fork"; beforeTurn?: string; returnsMessage: boolean }
  | { type: "withdraw"; id: string; returned?: UnsentMessage }
  | { type: "useCode"; action: CodeAction; code: string; language: string }
  | { type: "openPlan"; plan: string }
  | { type: "implementPlan"; plan: string }
  | { type: "attach"; uris: string[] }
  | { type: "openUri"; uri: string }
  | { type: "trust"; digest: string | null }
  | { type: "revoke"; id: string }
  | { type: "restartServer"; name: string }
  | { type: "showChange"; turn: string; path: string; exists: boolean }
  | { type: "keep"; params: wire.KeepParams }
  | { type: "takeBack"; params: wire.TurnFileParams }
  | { type: "putBack"; params: wire.PutBackParams }
  | { type: "undo"; request: UndoRequest; editedPrompt?: string }
  | { type: "complete"; word: string }
  | { type: "findPaths"; paths: string[] }
  | { type: "showEarlier" }
  | { type: "removeEntry"; params: wire.EntriesParams }
  | { type: "listChats"; query: string }
  | { type: "openChat" | "deleteChat" | "exportChat"; id: string }
  | { type: "renameChat"; id: string; title: string }
  | { type: "showPlace"; path: string; line: number; column: number }
  | { type: "openDraftTerminal" | "discardDraft"; id: string }
  | { type: "showJobLog"; jobId: string }
  | { type: "openJobAddress"; url: string }
  | { type: "saveModel"; form: ModelForm }
  | { type: "testModel"; form: ModelForm }
  | { type: "dismiss"; what: Page | "undo" | "problem" | "reply" | "model" }
  | { type: "run"; command: PanelCommand };

export type FromPanel = PanelRequest | { type: "ready" };
export type ToPanel =
  | Action
  | { type: "state"; state: PanelState }
  | { type: "focusComposer" }
  | { type: "paths"; existing: string[] };
