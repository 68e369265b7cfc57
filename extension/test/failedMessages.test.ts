import assert from "node:assert/strict";
import { test } from "node:test";
import { type Action, INITIAL_STATE, reduce } from "../src/shared/state";
import type { Failure } from "../src/wire.generated";
import { history, TURN_END, turnStart } from "./builders";

const sent = (prompt: string): Action => ({ type: "sent", message: { prompt } });
const failed = (fix: Failure["fix"]): Action => ({
  type: "event",
  event: { ...TURN_END, reason: "error", error: { message: "No.", fix, bad_setup: true } },
});
const after = (...actions: Action[]) => actions.reduce(reduce, INITIAL_STATE);
const promptsAfter = (...actions: Action[]) => after(...actions).turns.map(({ prompt }) => prompt);

test("a message that failed stays when another is sent", () => {
  const started: Action = { type: "event", event: turnStart("2") };
  assert.deepEqual(promptsAfter(sent("a"), failed("config"), sent("b"), started), ["a", "Prompt of 2"]);
});

test("another try takes the place of the message that failed", () => {
  assert.deepEqual(promptsAfter(sent("a"), failed("config"), sent("a")), ["a"]);
});

test("a message that failed survives a reload of the history", () => {
  assert.deepEqual(promptsAfter(sent("a"), failed("model"), { type: "history", history: history({}) }), [
    "a",
  ]);
});

test("an unknown command goes back into the composer", () => {
  const state = after(sent("/nope"), failed("prompt"));
  assert.deepEqual([state.turns, state.returnedMessage?.text, state.running], [[], "/nope", false]);
});

test("a correction marks only the failures that it is about", () => {
  const state = after(sent("a"), failed("config"), sent("b"), failed("model"), {
    type: "corrected",
    fix: "config",
  });
  assert.deepEqual(
    state.turns.map(({ isCorrected }) => isCorrected),
    [true, undefined],
  );
});
