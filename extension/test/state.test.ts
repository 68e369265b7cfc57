import assert from "node:assert/strict";
import { test } from "node:test";
import { type Action, backgroundStatus, INITIAL_STATE, type PanelState, reduce } from "../src/shared/state";
import type { AgentEvent } from "../src/shared/timeline";
import type { JobInfo } from "../src/wire.generated";
import { approval, history, job, METER, TURN_END, turnChanges, turnStart } from "./builders";

const stateAfter = (...actions: Action[]) => actions.reduce(reduce, INITIAL_STATE);
const sent = (prompt: string): Action => ({ type: "sent", message: { prompt } });
const received = (event: AgentEvent): Action => ({ type: "event", event });
const asked = (id: string, title = ""): Action => ({ type: "approval", approval: approval({ id, title }) });
const turnIds = ({ turns }: PanelState) => turns.map(({ id }) => id);
const approvalIds = ({ approvals }: PanelState) => approvals.map(({ id }) => id);

function runningJob(kind: JobInfo["kind"]): Action {
  return received({ type: "jobs", jobs: [job({ kind })] });
}

test("a sent message is shown before the backend answers", () => {
  const state = stateAfter(sent("hello"));
  assert.equal(state.turns[0]?.prompt, "hello");
  assert.equal(state.running, true);
});

test("a second try replaces a message whose turn never started", () => {
  const { turns } = stateAfter(sent("first"), sent("second"));
  assert.deepEqual(
    turns.map(({ prompt }) => prompt),
    ["second"],
  );
});

test("sending clears the last problem and reply", () => {
  const state = stateAfter(
    { type: "set", values: { problem: { message: "Oh." }, reply: "Done." } },
    sent("go"),
  );
  assert.equal(state.problem, undefined);
  assert.equal(state.reply, undefined);
});

test("a started turn takes the place of the sent message", () => {
  assert.deepEqual(turnIds(stateAfter(sent("go"), received(turnStart("one")))), ["one"]);
});

test("a chat runs from the start of a turn to its end", () => {
  const started = stateAfter(received(turnStart("one")), received(METER));
  assert.equal(started.running, true);
  assert.equal(reduce(started, received(TURN_END)).running, false);
});

test("the meter outlasts later events", () => {
  assert.equal(stateAfter(received(METER), received(turnStart("one"))).meter, METER);
});

test("the board keeps the latest event of each type", () => {
  const worktree = (name: string) => received({ type: "worktree", name, root: "" });
  const { board } = stateAfter(worktree("old"), received({ type: "todos", todos: [] }), worktree("new"));
  assert.equal(board.worktree?.name, "new");
  assert.deepEqual(board.todos?.todos, []);
});

test("an unset field is removed", () => {
  const state = stateAfter(
    { type: "set", values: { reply: "Done." } },
    { type: "set", values: {}, unset: ["reply"] },
  );
  assert.equal("reply" in state, false);
});

test("an approval that is sent again is updated in its place", () => {
  const state = stateAfter(asked("first"), asked("second"), asked("first", "Updated"));
  assert.deepEqual(approvalIds(state), ["first", "second"]);
  assert.equal(state.approvals[0]?.title, "Updated");
});

test("the end of an approval removes only that one", () => {
  const state = stateAfter(asked("first"), asked("second"), { type: "approvalEnd", id: "first" });
  assert.deepEqual(approvalIds(state), ["second"]);
});

test("a history replaces the turns", () => {
  const page = history({ events: [turnStart("saved")] });
  assert.deepEqual(turnIds(stateAfter(received(turnStart("shown")), { type: "history", history: page })), [
    "saved",
  ]);
});

test("an earlier page goes in front, and says where the page before it ends", () => {
  const page = history({ events: [turnStart("older")], earlier: 40 });
  const state = stateAfter(received(turnStart("newer")), { type: "history", history: page, isEarlier: true });
  assert.deepEqual(turnIds(state), ["older", "newer"]);
  assert.equal(state.earlierPageEnd, 40);
});

test("changed files go to the turn that they name", () => {
  const changes = turnChanges("one");
  const { turns } = stateAfter(received(turnStart("one")), received(turnStart("two")), {
    type: "changes",
    changes,
  });
  assert.deepEqual(
    turns.map((turn) => turn.changes),
    [changes, undefined],
  );
});

test("the reducer leaves the earlier state as it was", () => {
  const before = stateAfter(received(turnStart("one")), received({ type: "text_delta", text: "a" }));
  const copy = structuredClone(before);
  const later = [received({ type: "text_delta", text: "b" }), asked("first"), received(TURN_END)];
  later.reduce(reduce, before);
  assert.deepEqual(before, copy);
});

test("a background chat with an approval is waiting", () => {
  assert.equal(backgroundStatus(stateAfter(sent("go"), asked("first"))), "waiting");
});

test("a running command keeps a background chat running after its turn", () => {
  assert.equal(backgroundStatus(stateAfter(runningJob("command"))), "running");
});

test("a task that is marked as running does not keep a background chat running", () => {
  assert.equal(backgroundStatus(stateAfter(runningJob("task"))), "finished");
});
