// What the panel shows. The extension host and the webview run the same reducer on the same actions.
import type * as wire from "./wire.generated";

export type Event = wire.EventParams["event"];

export interface Call {
  kind: "call";
  start: wire.ToolStart;
  output: string;
  end?: wire.ToolEnd;
}

export type Item =
  | Call
  | { kind: "text"; text: string; streaming: boolean }
  | { kind: "notice"; text: string }
  | { kind: "diagnostics"; event: wire.Diagnostics };

export interface Turn {
  /** Missing until the backend has begun the turn. */
  id?: string;
  prompt: string;
  attached: string;
  items: Item[];
  end?: wire.TurnEnd;
  retry?: wire.Retry;
  changes?: wire.TurnChanges;
}

export type UndoRequest =
  | { method: "creor/replay"; params: wire.ReplayParams }
  | { method: "creor/rewind"; params: Omit<wire.RewindParams, "session_id"> };

export interface State {
  turns: Turn[];
  running: boolean;
  approvals: wire.Approval[];
  model?: wire.ModelStatus;
  session?: wire.SessionSettings;
  /** The answer to a slash command. */
  reply?: string;
  choosingModel: boolean;
  /** The file and lines that go with the next message. */
  focus?: string;
  /** Files for the @-mention that is being typed. */
  mentions?: { query: string; paths: string[] };
  problem?: { message: string; fix?: "restart" | "folder" };
  undo?: { request: UndoRequest; report: wire.UndoReport };
  /** Text for the composer. A new object each time, so that the same text can be offered twice. */
  draft?: { text: string };
}

export type Action =
  | { type: "set"; values: Partial<State>; unset?: (keyof State)[] }
  | { type: "sent"; prompt: string }
  | { type: "event"; event: Event }
  | { type: "history"; history: wire.SessionHistory }
  | { type: "approval"; approval: wire.Approval }
  | { type: "approvalEnd"; id: string }
  | { type: "changes"; changes: wire.TurnChanges };

export const EMPTY: State = { turns: [], running: false, approvals: [], choosingModel: false };
const LIVE_OUTPUT_CHARS = 30_000;

export function reduce(state: State, action: Action): State {
  switch (action.type) {
    case "set": {
      const next = { ...state, ...action.values };
      for (const key of action.unset ?? []) delete next[key];
      return next;
    }
    case "sent": {
      // A turn that never began is replaced by its next try.
      const turns = [
        ...state.turns.filter((turn) => turn.id),
        { prompt: action.prompt, attached: "", items: [] },
      ];
      return { ...state, turns, running: true, problem: undefined, undo: undefined, reply: undefined };
    }
    case "event":
      return {
        ...state,
        turns: withEvent(state.turns, action.event),
        running: state.running && action.event.type !== "turn_end",
      };
    case "history": {
      const turns = action.history.events.reduce(withEvent, []);
      return { ...state, turns: action.history.changes.reduce(withChanges, turns) };
    }
    case "approval": {
      const { approval } = action;
      const known = state.approvals.some(({ id }) => id === approval.id);
      const updated = state.approvals.map((each) => (each.id === approval.id ? approval : each));
      return { ...state, approvals: known ? updated : [...updated, approval] };
    }
    case "approvalEnd":
      return { ...state, approvals: state.approvals.filter(({ id }) => id !== action.id) };
    case "changes":
      return { ...state, turns: withChanges(state.turns, action.changes) };
  }
}

function withChanges(turns: Turn[], changes: wire.TurnChanges): Turn[] {
  return turns.map((turn) => (turn.id === changes.turn ? { ...turn, changes } : turn));
}

function withEvent(turns: Turn[], event: Event): Turn[] {
  const last = turns.at(-1);
  if (event.type === "turn_start") {
    const pending = last && !last.id ? last : undefined;
    const turn = {
      id: event.turn,
      prompt: event.prompt,
      attached: event.attached,
      items: pending?.items ?? [],
    };
    return [...(pending ? turns.slice(0, -1) : turns), turn];
  }
  if (!last) return turns;
  const end = event.type === "turn_end" ? event : last.end;
  const retry = event.type === "retry" ? event : undefined;
  return turns.with(-1, { ...last, items: withItem(last.items, event), end, retry });
}

function withItem(items: Item[], event: Event): Item[] {
  const last = items.at(-1);
  const streamed = last?.kind === "text" && last.streaming ? last.text : undefined;
  const settled = streamed === undefined ? items : items.slice(0, -1);
  const withCall = (id: string, change: (call: Call) => Call) =>
    items.map((item) => (item.kind === "call" && item.start.call_id === id ? change(item) : item));
  switch (event.type) {
    case "text_delta":
      return [...settled, { kind: "text", text: (streamed ?? "") + event.text, streaming: true }];
    case "message":
      return [...settled, { kind: "text", text: event.text, streaming: false }];
    case "retry":
      return settled;
    case "notice":
      return [...items, { kind: "notice", text: event.text }];
    case "diagnostics":
      return [...items, { kind: "diagnostics", event }];
    case "tool_start":
      return [...items, { kind: "call", start: event, output: "" }];
    case "tool_output":
      return withCall(event.call_id, (call) => ({
        ...call,
        output: (call.output + event.text).slice(-LIVE_OUTPUT_CHARS),
      }));
    case "tool_end":
      return withCall(event.call_id, (call) => ({ ...call, end: event }));
    default:
      return items;
  }
}
