import assert from "node:assert/strict";
import { test } from "node:test";
import { jobsAfter, jobsFromHistory, logOf, mayOpenAddress, NO_JOBS } from "../src/shared/jobs";
import { asTerminalText } from "../src/shared/terminalText";
import { type AgentEvent, MAX_LIVE_OUTPUT_CHARS, type ToolCall } from "../src/shared/timeline";
import type { JobInfo, JobList } from "../src/wire.generated";
import { statusOf } from "../webview/callStatus";
import { history, job, toolEnd, toolStart, turnStart } from "./builders";

const FAILED = job({ status: "failed", exit_code: 3, ending: "exit 3", output: "port in use" });
const CALL: ToolCall = {
  kind: "call",
  start: toolStart("a"),
  end: { ...toolEnd("a"), exit_code: null, job_id: "command-1" },
  output: "",
  nested: [],
};

const listed = (...jobs: JobInfo[]): JobList => ({ type: "jobs", jobs });
const printed = (text: string): AgentEvent => ({ type: "job_output", job_id: "command-1", text });
const after = (...events: AgentEvent[]) => events.reduce(jobsAfter, NO_JOBS);

for (const [status, label] of [
  ["running", "running"],
  ["completed", "done"],
  ["failed", "failed"],
  ["stopped", "stopped"],
] as const) {
  test(`the tile of a ${status} job says "${label}" after its turn`, () => {
    assert.equal(statusOf(CALL, "over", job({ status })).label, label);
  });
}

test("the tile of a job that is no longer listed does not claim success", () => {
  assert.equal(statusOf(CALL, "over").label, "ended");
});

test("a long log keeps its end", () => {
  const jobs = after(listed(job()), printed("x".repeat(MAX_LIVE_OUTPUT_CHARS)), printed("end"));
  assert.equal(logOf(jobs, job()), `${"x".repeat(MAX_LIVE_OUTPUT_CHARS - 3)}end`);
});

test("a job that leaves the list takes its log along", () => {
  assert.deepEqual(after(listed(job()), printed("x"), listed()).logs, {});
});

test("a failure is news until the next message", () => {
  const failure = [listed(job()), listed(FAILED), listed(FAILED, job({ id: "command-2" }))];
  assert.deepEqual(after(...failure).newFailures, ["command-1"]);
  assert.deepEqual(after(...failure, turnStart("next"), listed(FAILED)).newFailures, []);
});

test("a history restores a failure with its output", () => {
  const events = [turnStart("one"), listed(job()), listed(FAILED)];
  const jobs = jobsFromHistory(history({ events, board: [listed(FAILED)] }));
  assert.deepEqual(jobs.newFailures, ["command-1"]);
  assert.equal(logOf(jobs, FAILED), "port in use");
});

test("a failure from before the page of a history is no news", () => {
  const jobs = jobsFromHistory(history({ events: [turnStart("late")], board: [listed(FAILED)] }));
  assert.deepEqual(jobs.newFailures, []);
});

test("a running job's log goes on from its history", () => {
  const restored = jobsFromHistory(history({ board: [listed(job())], job_logs: { "command-1": "a" } }));
  assert.equal(logOf(jobsAfter(restored, printed("b")), job()), "ab");
});

test("only an address that a job lists may be opened", () => {
  const jobs = after(listed(job({ urls: ["http://localhost:5173/"] })));
  assert.equal(mayOpenAddress(jobs, "http://localhost:5173/"), true);
  assert.equal(mayOpenAddress(jobs, "http://localhost:5174/"), false);
});

for (const url of ["file:///a.txt", "command:creor.stop", "vscode://creor", "http://", "localhost:80"]) {
  test(`the address ${url} is not opened, even if a job lists it`, () => {
    assert.equal(mayOpenAddress(after(listed(job({ urls: [url] }))), url), false);
  });
}

test("a terminal gets line ends, and no control codes", () => {
  assert.equal(asTerminalText("a\x1b]0;title\x07\x9b2J\n\tb"), "a]0;title2J\r\n\tb");
});
