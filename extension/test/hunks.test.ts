import assert from "node:assert/strict";
import { test } from "node:test";
import {
  firstHunkToReview,
  linesOfHunk,
  nextPendingHunk,
  visibleHunkNear,
  visibleHunks,
} from "../src/review/hunks";
import type { Hunk } from "../src/wire.generated";
import { type HunkSketch, reviewedFile } from "./builders";

const FILE = reviewedFile(
  "a.txt",
  { id: "top", start: 1, length: 3 },
  { id: "decided", start: 11, state: "accepted" },
  { id: "middle", start: 21 },
  { id: "bottom", start: 101 },
);
const FIRST_SCREEN = [{ first: 0, last: 40 }];

const idsOf = (hunks: Hunk[]) => hunks.map(({ id }) => id);

function linesOf(sketch: HunkSketch) {
  const file = reviewedFile("a.txt", sketch);
  const [hunk] = file.diff.hunks;
  assert.ok(hunk);
  return linesOfHunk(file, hunk);
}

test("the lines of a hunk count from 0", () => {
  assert.deepEqual(linesOf({ id: "hunk", start: 5, length: 3 }), { first: 4, last: 6 });
});

test("a hunk that only removes lines gets the line after them", () => {
  assert.deepEqual(linesOf({ id: "hunk", start: 5, length: 0 }), { first: 4, last: 4 });
});

test("decided hunks and those off the screen are not visible", () => {
  assert.deepEqual(idsOf(visibleHunks(FILE, FIRST_SCREEN)), ["top", "middle"]);
});

test("one line on the screen makes a hunk visible", () => {
  assert.deepEqual(idsOf(visibleHunks(FILE, [{ first: 2, last: 19 }])), ["top"]);
});

test("a hunk inside a fold is not visible", () => {
  const aroundFold = [
    { first: 0, last: 15 },
    { first: 95, last: 110 },
  ];
  assert.deepEqual(idsOf(visibleHunks(FILE, aroundFold)), ["top", "bottom"]);
});

test("a key decides the hunk at the cursor", () => {
  assert.equal(visibleHunkNear(FILE, FIRST_SCREEN, 2)?.id, "top");
});

test("between two hunks, a key decides the lower one", () => {
  assert.equal(visibleHunkNear(FILE, FIRST_SCREEN, 3)?.id, "middle");
});

test("below the last visible hunk, a key decides that one and not one off the screen", () => {
  assert.equal(visibleHunkNear(FILE, FIRST_SCREEN, 35)?.id, "middle");
});

test("with the cursor off the screen, a key decides the first visible hunk", () => {
  assert.equal(visibleHunkNear(FILE, FIRST_SCREEN, 100)?.id, "top");
});

test("with no hunk on the screen, a key decides none", () => {
  assert.equal(visibleHunkNear(FILE, [{ first: 50, last: 90 }], 60), undefined);
});

test("moving on skips decided hunks", () => {
  assert.equal(nextPendingHunk(FILE, 5)?.id, "middle");
});

test("moving on from the end starts again at the top", () => {
  assert.equal(nextPendingHunk(FILE, 200)?.id, "top");
});

test("a diff opens at a conflict, even if an undecided hunk is above it", () => {
  const file = reviewedFile("a.txt", { id: "above" }, { id: "conflict", start: 9, state: "conflict" });
  assert.equal(firstHunkToReview(file)?.id, "conflict");
});
