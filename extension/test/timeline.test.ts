import assert from "node:assert/strict";
import { test } from "node:test";
import {
  type AgentEvent,
  MAX_LIVE_OUTPUT_CHARS,
  type ToolCall,
  type Turn,
  turnsFromHistory,
  withEarlierPage,
  withEvent,
} from "../src/shared/timeline";
import { history, METER, toolEnd, toolStart, TURN_END, turnChanges, turnStart } from "./builders";

const STEER: AgentEvent = { type: "steer", id: "queued", images: [], text: "Wait.", attached: "" };
const RETRY: AgentEvent = { type: "retry", cause: "Busy.", seconds: 1 };

const delta = (text: string): AgentEvent => ({ type: "text_delta", text });
const message = (text: string): AgentEvent => ({ type: "message", text });
const turnsAfter = (...events: AgentEvent[]) => events.reduce(withEvent, []);
const kindsOf = ({ items }: Turn) => items.map(({ kind }) => kind);
const textsOf = ({ items }: Turn) => items.flatMap((item) => ("text" in item ? [item.text] : []));

function turnAfter(...events: AgentEvent[]): Turn {
  const [turn] = turnsAfter(turnStart("one"), ...events);
  assert.ok(turn);
  return turn;
}

function callAt({ items }: Turn, index: number): ToolCall {
  const item = items[index];
  assert.ok(item?.kind === "call");
  return item;
}

test("an event before the first turn is dropped", () => {
  assert.deepEqual(turnsAfter(message("Hello.")), []);
});

test("streamed pieces join into one text", () => {
  assert.deepEqual(turnAfter(delta("Hel"), delta("lo")).items, [
    { kind: "text", text: "Hello", streaming: true },
  ]);
});

test("the whole message replaces its pieces", () => {
  assert.deepEqual(turnAfter(delta("Hel"), message("Hello.")).items, [
    { kind: "text", text: "Hello.", streaming: false },
  ]);
});

test("a piece after a whole message starts a new text", () => {
  assert.deepEqual(textsOf(turnAfter(message("One."), delta("Tw"))), ["One.", "Tw"]);
});

test("reasoning and text stream apart", () => {
  const thought = (text: string): AgentEvent => ({ type: "reasoning_delta", text });
  assert.deepEqual(textsOf(turnAfter(thought("Hm"), delta("Yes"), thought("m."))), ["Hmm.", "Yes"]);
});

test("a retry removes only the unfinished text", () => {
  assert.deepEqual(textsOf(turnAfter(message("Kept."), delta("Lost"), RETRY)), ["Kept."]);
});

test("a wait lasts until the next event", () => {
  assert.equal(turnAfter(RETRY).waitingFor, RETRY);
  assert.equal(turnAfter(RETRY, delta("Hi")).waitingFor, undefined);
});

test("an event of a child agent does not end a wait", () => {
  const turn = turnAfter(toolStart("task"), RETRY, { type: "nested", call_id: "task", event: delta("Hi") });
  assert.equal(turn.waitingFor, RETRY);
});

test("a steering message stays queued while the reply goes on", () => {
  const turn = turnAfter(STEER, delta("Hi"));
  assert.deepEqual(turn.queued, [STEER]);
  assert.deepEqual(kindsOf(turn), ["text"]);
});

test("a steering message joins the timeline where the model received it", () => {
  const turn = turnAfter(STEER, message("Hi."), { type: "heard", mentions: ["a.py"] });
  assert.deepEqual(turn.queued, []);
  assert.deepEqual(kindsOf(turn), ["text", "steer", "mentions"]);
});

test("the end of a turn keeps a message that was still queued", () => {
  assert.deepEqual(kindsOf(turnAfter(STEER, TURN_END)), ["steer"]);
});

test("a result goes to the call that it names", () => {
  const turn = turnAfter(toolStart("first"), toolStart("second"), toolEnd("first"));
  assert.equal(callAt(turn, 0).end?.call_id, "first");
  assert.equal(callAt(turn, 1).end, undefined);
});

test("a result for an unknown call is dropped", () => {
  assert.deepEqual(turnAfter(toolEnd("unknown")).items, []);
});

test("long live output keeps its end", () => {
  const printed = (text: string): AgentEvent => ({ type: "tool_output", call_id: "call", text });
  const turn = turnAfter(toolStart("call"), printed("x".repeat(MAX_LIVE_OUTPUT_CHARS)), printed("end"));
  assert.equal(callAt(turn, 0).output, `${"x".repeat(MAX_LIVE_OUTPUT_CHARS - 3)}end`);
});

test("what a child agent does is nested under its call", () => {
  const turn = turnAfter(toolStart("task"), { type: "nested", call_id: "task", event: message("Hi.") });
  assert.deepEqual(kindsOf(turn), ["call"]);
  assert.deepEqual(callAt(turn, 0).nested, [{ kind: "text", text: "Hi.", streaming: false }]);
});

test("a notification is shown only if it has a link", () => {
  const notification = (url: string | null): AgentEvent => ({
    type: "notification",
    text: "",
    file: null,
    url,
  });
  assert.deepEqual(kindsOf(turnAfter(notification(null), notification("https://example.com"))), ["link"]);
});

test("an event for the meter leaves the turns untouched", () => {
  const turns = turnsAfter(turnStart("one"));
  assert.equal(withEvent(turns, METER), turns);
});

test("earlier turns keep their identity, so that they are not drawn again", () => {
  const turns = turnsAfter(turnStart("one"), TURN_END, turnStart("two"));
  assert.equal(withEvent(turns, delta("Hi"))[0], turns[0]);
});

test("a history restores a turn with its changed files", () => {
  const changes = turnChanges("one");
  const [turn] = turnsFromHistory(history({ events: [turnStart("one"), TURN_END], changes: [changes] }));
  assert.equal(turn?.changes, changes);
});

test("a turn that is split between two pages is joined", () => {
  const earlier = turnsAfter(turnStart("one"), message("First."), STEER);
  const later = turnsAfter(turnStart("one"), message("Second."), TURN_END);
  assert.deepEqual(withEarlierPage(later, earlier).map(kindsOf), [["text", "steer", "text"]]);
});
