// Builds the turns of a chat from the backend's events. No function here changes its arguments.
import type * as wire from "../wire.generated";

export type AgentEvent = wire.EventParams["event"];

export interface ToolCall {
  kind: "call";
  start: wire.ToolStart;
  /** This holds the end of what the tool has printed so far. */
  output: string;
  end?: wire.ToolEnd;
  /** This holds what a child agent, or the members of a batch, did under this call. */
  nested: TimelineItem[];
}

export interface ModelText {
  kind: "text" | "reasoning";
  text: string;
  streaming: boolean;
}

export type TimelineItem =
  | ToolCall
  | ModelText
  | { kind: "steer"; event: wire.Steer }
  | { kind: "mentions"; names: string[] }
  | { kind: "notice"; event: wire.Notice }
  | { kind: "link"; event: wire.Notification }
  | { kind: "compaction"; event: wire.Compacted }
  | { kind: "attempts"; event: wire.Attempts }
  | { kind: "diagnostics"; event: wire.Diagnostics };

/** A turn is one message of the user's, and everything that the agent does about it. */
export interface Turn {
  /** The ID is missing until the backend has started the turn. */
  id?: string;
  prompt: string;
  attached: string;
  images: wire.Image[];
  /** The whole message is kept, so that it can be sent again if the turn never starts. */
  message?: wire.ChatArguments;
  items: TimelineItem[];
  /** The user typed these while the turn ran, and the model has not received them yet. */
  queued: wire.Steer[];
  end?: wire.TurnEnd;
  /** The setting that made the turn fail has been changed since. */
  isCorrected?: boolean;
  waitingFor?: wire.Retry | wire.Activity | wire.ToolProgress;
  changes?: wire.TurnChanges;
}

const EVENTS_OUTSIDE_THE_TIMELINE = [
  "usage",
  "settings",
  "todos",
  "goal",
  "jobs",
  "job_output",
  "worktree",
  "draft",
];
export const MAX_LIVE_OUTPUT_CHARS = 30_000;

/** A placeholder is a message that was sent, but whose turn has neither started nor failed. */
export function isPlaceholder({ id, end }: Turn): boolean {
  return !id && !end;
}

export function withoutPlaceholder(turns: Turn[]): Turn[] {
  return turns.filter((turn) => !isPlaceholder(turn));
}

export function withChanges(turns: Turn[], changes: wire.TurnChanges): Turn[] {
  return turns.map((turn) => (turn.id === changes.turn ? { ...turn, changes } : turn));
}

export function turnsFromHistory({ events, changes }: wire.SessionHistory): Turn[] {
  const turns = events.reduce(withEvent, []);
  return changes.reduce(withChanges, turns);
}

/** Puts an earlier page of history in front, and joins a turn that both pages hold a part of. */
export function withEarlierPage(turns: Turn[], earlier: Turn[]): Turn[] {
  const lastEarlier = earlier.at(-1);
  const firstLater = turns[0];
  if (!lastEarlier || !firstLater || lastEarlier.id !== firstLater.id) return [...earlier, ...turns];
  const items = [...withQueueDelivered(lastEarlier).items, ...firstLater.items];
  return [...earlier.slice(0, -1), { ...firstLater, items }, ...turns.slice(1)];
}

export function withEvent(turns: Turn[], event: AgentEvent): Turn[] {
  if (event.type === "turn_start") return withStartedTurn(turns, event);
  const lastTurn = turns.at(-1);
  if (!lastTurn || EVENTS_OUTSIDE_THE_TIMELINE.includes(event.type)) return turns;
  return turns.with(-1, turnAfter(lastTurn, event));
}

/** The started turn replaces the placeholder that was shown when its message was sent. */
function withStartedTurn(turns: Turn[], { turn: id, prompt, attached, images }: wire.TurnStart): Turn[] {
  const started: Turn = { id, prompt, attached, images, items: [], queued: [] };
  const lastTurn = turns.at(-1);
  if (lastTurn && isPlaceholder(lastTurn)) return turns.with(-1, { ...started, items: lastTurn.items });
  return [...turns, started];
}

function turnAfter(before: Turn, event: AgentEvent): Turn {
  if (event.type === "steer") return { ...before, queued: [...before.queued, event] };
  if (event.type === "steer_withdrawn") {
    return { ...before, queued: before.queued.filter(({ id }) => id !== event.id) };
  }
  const deliversQueue = event.type === "heard" || event.type === "turn_end";
  const turn = deliversQueue ? withQueueDelivered(before) : before;
  return {
    ...turn,
    items: itemsAfter(turn.items, event),
    end: event.type === "turn_end" ? event : turn.end,
    waitingFor: waitingAfter(turn, event),
  };
}

/** A wait ends with the turn's next event. The events of a child agent do not count. */
function waitingAfter(turn: Turn, event: AgentEvent): Turn["waitingFor"] {
  if (event.type === "retry" || event.type === "activity") return event;
  if (event.type === "tool_progress") return event;
  if (event.type === "nested") return turn.waitingFor;
  return undefined;
}

function withQueueDelivered(turn: Turn): Turn {
  const delivered = turn.queued.map((event): TimelineItem => ({ kind: "steer", event }));
  return { ...turn, items: [...turn.items, ...delivered], queued: [] };
}

export function isStreaming(item: TimelineItem): item is ModelText {
  return "streaming" in item && item.streaming;
}

/** A streamed piece extends the text that is streaming, and a whole text replaces it. */
function withModelText(items: TimelineItem[], incoming: ModelText): TimelineItem[] {
  const index = items.findLastIndex((item) => item.kind === incoming.kind && isStreaming(item));
  const streamed = items[index] as ModelText | undefined;
  if (!streamed) return [...items, incoming];
  if (!incoming.streaming) return items.with(index, incoming);
  return items.with(index, { ...incoming, text: streamed.text + incoming.text });
}

function withChangedCall(
  items: TimelineItem[],
  callId: string,
  change: (call: ToolCall) => ToolCall,
): TimelineItem[] {
  const index = items.findLastIndex((item) => item.kind === "call" && item.start.call_id === callId);
  if (index < 0) return items;
  return items.with(index, change(items[index] as ToolCall));
}

function itemsAfter(items: TimelineItem[], event: AgentEvent): TimelineItem[] {
  switch (event.type) {
    case "text_delta":
      return withModelText(items, { kind: "text", text: event.text, streaming: true });
    case "message":
      return withModelText(items, { kind: "text", text: event.text, streaming: false });
    case "reasoning_delta":
      return withModelText(items, { kind: "reasoning", text: event.text, streaming: true });
    case "reasoning":
      return withModelText(items, { kind: "reasoning", text: event.text, streaming: false });
    case "retry":
      return items.filter((item) => !isStreaming(item));
    case "heard":
      if (!event.mentions.length) return items;
      return [...items, { kind: "mentions", names: event.mentions }];
    case "notice":
      return [...items, { kind: "notice", event }];
    case "compaction":
      return [...items, { kind: "compaction", event }];
    case "diagnostics":
      return [...items, { kind: "diagnostics", event }];
    case "attempts": {
      const index = items.findIndex(({ kind }) => kind === "attempts");
      const item: TimelineItem = { kind: "attempts", event };
      return index < 0 ? [...items, item] : items.with(index, item);
    }
    case "notification":
      if (!event.url) return items;
      return [...items, { kind: "link", event }];
    case "tool_start":
      return [...items, { kind: "call", start: event, output: "", nested: [] }];
    case "nested":
      return withChangedCall(items, event.call_id, (call) => ({
        ...call,
        nested: itemsAfter(call.nested, event.event),
      }));
    case "tool_output":
      return withChangedCall(items, event.call_id, (call) => ({
        ...call,
        output: (call.output + event.text).slice(-MAX_LIVE_OUTPUT_CHARS),
      }));
    case "tool_end":
      return withChangedCall(items, event.call_id, (call) => ({ ...call, end: event }));
    default:
      return items;
  }
}
