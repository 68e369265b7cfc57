import assert from "node:assert/strict";
import { test } from "node:test";
import { adjacentHunk, landedHunks, openFiles } from "../src/shared/landedHunks";
import { turnsFromHistory } from "../src/shared/timeline";
import { history, reviewedFile, turnChanges, turnStart } from "./builders";

function hunksOfTwoTurns(changedSince: string[] = []) {
  const first = [reviewedFile("b", { id: "b5", start: 5 }).diff];
  const second = [
    reviewedFile("a", { id: "a9", start: 9 }).diff,
    reviewedFile("b", { id: "b2", start: 2 }).diff,
  ];
  const changes = [
    { ...turnChanges("1"), files: first, changed_since: changedSince },
    { ...turnChanges("2"), files: second },
  ];
  return landedHunks(turnsFromHistory(history({ events: [turnStart("1"), turnStart("2")], changes })));
}

test("the hunks of all turns come by file and line", () => {
  assert.deepEqual(
    hunksOfTwoTurns().map(({ hunk }) => hunk.id),
    ["a9", "b2", "b5"],
  );
});

test("a hunk whose lines have changed since gets no place", () => {
  assert.deepEqual(
    hunksOfTwoTurns(["b"]).map(({ hunk }) => hunk.id),
    ["a9", "b2"],
  );
});

test("next and previous cross files, and go round", () => {
  const hunks = hunksOfTwoTurns();
  assert.equal(adjacentHunk(hunks, { path: "a", line: 8 }, "next")?.hunk.id, "b2");
  assert.equal(adjacentHunk(hunks, { path: "b", line: 4 }, "next")?.hunk.id, "a9");
  assert.equal(adjacentHunk(hunks, { path: "a", line: 8 }, "previous")?.hunk.id, "b5");
});

test("a hunk that was accepted in a review is not open", () => {
  const files = [reviewedFile("a", { id: "seen" }, { id: "unseen" }).diff];
  const [file] = openFiles({ ...turnChanges("1"), files, accepted: { a: ["seen"] } });
  assert.deepEqual(
    file?.hunks.map(({ id }) => id),
    ["unseen"],
  );
});
