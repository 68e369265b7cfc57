// Defines what the panel shows, and the reducer that changes it. The extension host and the webview
// each hold a copy of the state, and stay in step by running this reducer on the same actions.
import type * as wire from "../wire.generated";
import { isJobRunning, jobsAfter, jobsFromHistory, type JobsState, NO_JOBS } from "./jobs";
import {
  type AgentEvent,
  type Turn,
  turnsFromHistory,
  withChanges,
  withEarlierPage,
  withEvent,
  withoutPlaceholder,
} from "./timeline";

export type UndoRequest =
  | { method: "creor/replay"; params: wire.ReplayParams }
  | { method: "creor/rewind"; params: Omit<wire.RewindParams, "session_id"> }
  | { method: "creor/unrewind"; params: Omit<wire.UnrewindParams, "session_id"> };

export interface Completion {
  label: string;
  detail: string;
  /** This text replaces the word that is being typed. */
  insert: string;
}

/** The board above the composer shows the latest event of each of these types. */
export interface BoardState {
  todos?: wire.Todos;
  goal?: wire.Goal;
  worktree?: wire.Worktree;
  draft?: wire.DraftChange;
}

/** This part of the state belongs to one chat, and is kept up to date while another is shown. */
export interface ChatState {
  turns: Turn[];
  running: boolean;
  approvals: wire.Approval[];
  /** The page of history before these turns ends at this record. It is 0 if there is no such page. */
  earlierPageEnd: number;
  meter: wire.Meter | null;
  board: BoardState;
  jobs: JobsState;
}

/** The user left this chat while it was working. */
export interface BackgroundChat {
  id: string;
  status: "running" | "waiting" | "finished" | "interrupted";
}

export interface Problem {
  message: string;
  /** The panel offers a button for this: it restarts the backend, or opens a folder. */
  fix?: "restart" | "folder";
}

/** This is a message that has not been sent, or some part of one. */
export interface UnsentMessage extends Pick<wire.ChatArguments, "images" | "files" | "texts"> {
  text: string;
}

export interface SavedProvider {
  baseUrl: string;
  model: string;
  hasKey: boolean;
}

export interface ConnectionTest {
  outcome: "running" | "passed" | "failed";
  message: string;
}

export interface PanelState extends ChatState {
  /** A new chat has no ID here until its first message. */
  chatId?: string;
  /** This grows each time that the user goes to another chat. */
  switchCount: number;
  isLoading: boolean;
  /** The running turn was asked for in a file, where the user expects its edit. */
  isEditingInPlace?: boolean;
  backgroundChats: BackgroundChat[];
  model?: wire.ModelStatus;
  session?: wire.SessionSettings;
  /** This names the chat's folder, but only if the workspace has several. */
  folderName?: string;
  /** This is shown below the turns. It is usually the answer to a slash command. */
  reply?: string;
  choosingModel: boolean;
  /** The set-up form starts from these values, by the provider's name. */
  savedProviders?: Record<string, SavedProvider>;
  connectionTest?: ConnectionTest;
  /** While this is set, the saved chats are shown in place of the chat. */
  chatList?: { query: string; sessions: wire.SessionSummary[] };
  /** While this is set, the memory or the schedules are shown in place of the chat. */
  entryList?: wire.Entries & Pick<wire.EntriesParams, "kind">;
  /** While one of these is set, its page is shown in place of the chat. */
  overview?: wire.Overview;
  chatChanges?: wire.ChatChanges;
  showsHelp?: boolean;
  rewindPreview?: wire.RewindPreview & { turn: string };
  /** This maps the text of a plan to the version that the user has made of it. */
  editedPlans: Record<string, string>;
  /** This names the file and the lines that go with the next message. */
  selectionLabel?: string;
  /** These are for the @-mention or the model name that is being typed. */
  completions?: { word: string; options: Completion[] };
  problem?: Problem;
  undo?: { request: UndoRequest; report: wire.UndoReport };
  /** This goes back into the composer. It is a new object each time, so a text can return twice. */
  returnedMessage?: UnsentMessage;
}

export type Action =
  | { type: "set"; values: Partial<PanelState>; unset?: (keyof PanelState)[] }
  | { type: "sent"; message: wire.ChatArguments }
  | { type: "event"; event: AgentEvent }
  | { type: "history"; history: wire.SessionHistory; isEarlier?: boolean }
  | { type: "approval"; approval: wire.Approval }
  | { type: "approvalEnd"; id: string }
  | { type: "changes"; changes: wire.TurnChanges }
  | { type: "corrected"; fix: wire.Failure["fix"] };

/** These fields hold the pages that take the place of the chat. At most one of them is set. */
export const PAGES = ["chatList", "entryList", "overview", "chatChanges", "showsHelp"] as const;
export type Page = (typeof PAGES)[number];

export const NEW_CHAT: ChatState = {
  turns: [],
  running: false,
  approvals: [],
  earlierPageEnd: 0,
  meter: null,
  board: {},
  jobs: NO_JOBS,
};
export const INITIAL_STATE: PanelState = {
  ...NEW_CHAT,
  backgroundChats: [],
  choosingModel: false,
  switchCount: 0,
  isLoading: false,
  editedPlans: {},
};

const BOARD_EVENTS = ["todos", "goal", "worktree", "draft"];

/** Copies only the fields that belong to one chat. */
export function chatStateOf({
  turns,
  running,
  approvals,
  earlierPageEnd,
  meter,
  board,
  jobs,
}: ChatState): ChatState {
  return { turns, running, approvals, earlierPageEnd, meter, board, jobs };
}

/** A chat is working while its turn or a background job runs, and while a draft's review waits. */
export function isWorking({ running, jobs, approvals }: ChatState): boolean {
  return running || jobs.list.some(isJobRunning) || approvals.some(({ draft }) => draft);
}

/** Returns the chat's draft, unless that has been applied or discarded. */
export function openDraft({ draft }: BoardState): wire.DraftChange | undefined {
  return draft?.state === "working" || draft?.state === "ready" ? draft : undefined;
}

export function backgroundStatus(chat: ChatState): BackgroundChat["status"] {
  if (chat.approvals.length) return "waiting";
  return isWorking(chat) ? "running" : "finished";
}

export function showsPage(state: PanelState): boolean {
  return PAGES.some((page) => state[page]);
}

export function asUnsent({ prompt, images, files, texts }: wire.ChatArguments): UnsentMessage {
  return { text: prompt, images, files, texts };
}

/** Returns the slash command that the prompt begins with, if the session has one of that name. */
export function slashCommandIn(
  prompt: string,
  session?: wire.SessionSettings,
): wire.SlashCommand | undefined {
  const [firstWord] = prompt.split(/\s/, 1);
  return session?.commands.find(({ name }) => firstWord === `/${name}`);
}

export function reduce(state: PanelState, action: Action): PanelState {
  switch (action.type) {
    case "set": {
      const next = { ...state, ...action.values };
      for (const key of action.unset ?? []) delete next[key];
      return next;
    }
    case "sent":
      return afterSending(state, action.message);
    case "event":
      return afterEvent(state, action.event);
    case "history": {
      const { history, isEarlier } = action;
      const page = turnsFromHistory(history);
      return {
        ...state,
        turns: isEarlier ? withEarlierPage(state.turns, page) : [...page, ...failedAtTheEnd(state.turns)],
        earlierPageEnd: history.earlier,
        meter: history.meter,
        board: history.board.reduce(boardAfter, history.draft ? { draft: history.draft } : {}),
        jobs: isEarlier ? state.jobs : jobsFromHistory(history),
      };
    }
    case "approval":
      return { ...state, approvals: withApproval(state.approvals, action.approval) };
    case "approvalEnd":
      return { ...state, approvals: state.approvals.filter(({ id }) => id !== action.id) };
    case "changes":
      return { ...state, turns: withChanges(state.turns, action.changes) };
    case "corrected": {
      const hadThatFault = (turn: Turn) => turn.end?.error?.fix === action.fix;
      const turns = state.turns.map((turn) => (hadThatFault(turn) ? { ...turn, isCorrected: true } : turn));
      return { ...state, turns };
    }
  }
}

/** A message that failed before its turn began is in no log, so a reload of the log must keep it. */
function failedAtTheEnd(turns: Turn[]): Turn[] {
  return withoutPlaceholder(turns.slice(turns.findLastIndex(({ id }) => id) + 1));
}

/** Shows the message at once, as a placeholder turn. It replaces a failed try of the same text. */
function afterSending(state: PanelState, message: wire.ChatArguments): PanelState {
  const { prompt } = message;
  const placeholder: Turn = { prompt, message, attached: "", images: [], items: [], queued: [] };
  const earlier = withoutPlaceholder(state.turns).filter((turn) => turn.id || turn.prompt !== prompt);
  const turns = [...earlier, placeholder];
  return { ...state, turns, running: true, problem: undefined, undo: undefined, reply: undefined };
}

/** Puts a message that the backend cannot take back into the composer. */
function afterRefusal(state: PanelState, { message }: wire.Failure): PanelState {
  const refused = state.turns.at(-1)?.message;
  const returnedMessage = refused && asUnsent(refused);
  const turns = withoutPlaceholder(state.turns);
  return { ...state, turns, running: false, problem: { message }, returnedMessage };
}

function afterEvent(state: PanelState, event: AgentEvent): PanelState {
  if (event.type === "turn_end" && event.error?.fix === "prompt") return afterRefusal(state, event.error);
  let { running } = state;
  if (event.type === "turn_start") running = true;
  if (event.type === "turn_end") running = false;
  return {
    ...state,
    running,
    turns: withEvent(state.turns, event),
    meter: event.type === "usage" ? event : state.meter,
    board: boardAfter(state.board, event),
    jobs: jobsAfter(state.jobs, event),
  };
}

function boardAfter(board: BoardState, event: AgentEvent): BoardState {
  if (!BOARD_EVENTS.includes(event.type)) return board;
  return { ...board, [event.type]: event };
}

/** The backend sends an approval again whenever its review moves on. It then keeps its place. */
function withApproval(approvals: wire.Approval[], approval: wire.Approval): wire.Approval[] {
  const index = approvals.findIndex(({ id }) => id === approval.id);
  if (index < 0) return [...approvals, approval];
  return approvals.with(index, approval);
}
