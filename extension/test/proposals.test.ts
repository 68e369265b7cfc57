import assert from "node:assert/strict";
import { test } from "node:test";
import { decodeAddress, encodeAddress } from "../src/review/virtualAddress";
import { nextPendingFile, outcomeOf, summarizeReview } from "../src/shared/reviewProgress";
import { type HunkSketch, reviewedFile } from "./builders";

const PENDING: HunkSketch = { id: "pending" };
const ACCEPTED: HunkSketch = { id: "accepted", state: "accepted" };
const REJECTED: HunkSketch = { id: "rejected", state: "rejected" };
const CONFLICT: HunkSketch = { id: "conflict", state: "conflict" };

test("an address gives back its owner and the exact name of its file", () => {
  const name = '/wéb app/a "b"?#.py';
  assert.deepEqual(decodeAddress(encodeAddress("owner", name).query), {
    owner: "owner",
    name,
    isFromThisWindow: true,
  });
});

test("the path of an address starts with exactly one slash", () => {
  assert.equal(encodeAddress("owner", "a.py").path, "/a.py");
  assert.equal(encodeAddress("owner", "//share/a.py").path, "/share/a.py");
});

test("an address that another window made is recognised", () => {
  const query = JSON.stringify(["owner", "a.py", "another-window"]);
  assert.equal(decodeAddress(query).isFromThisWindow, false);
});

test("the summary counts the decisions of all files", () => {
  const files = [reviewedFile("a", ACCEPTED, PENDING), reviewedFile("b", ACCEPTED, REJECTED)];
  assert.deepEqual(summarizeReview(files), {
    fileCount: 2,
    decidedFileCount: 1,
    hunkCount: 4,
    acceptedCount: 2,
    rejectedCount: 1,
    hasOnlyConflicts: false,
  });
});

test("only conflicts are left once every other hunk is decided", () => {
  assert.equal(summarizeReview([reviewedFile("a", CONFLICT, PENDING)]).hasOnlyConflicts, false);
  assert.equal(summarizeReview([reviewedFile("a", CONFLICT, ACCEPTED)]).hasOnlyConflicts, true);
});

test("an approval without files has no conflicts", () => {
  assert.equal(summarizeReview([]).hasOnlyConflicts, false);
});

test("a file with an undecided hunk has no outcome", () => {
  assert.equal(outcomeOf(reviewedFile("a", ACCEPTED, PENDING)), undefined);
});

test("a file whose hunks were all rejected is rejected", () => {
  assert.equal(outcomeOf(reviewedFile("a", REJECTED, { id: "other", state: "rejected" })), "rejected");
});

test("a file with both decisions is accepted in part", () => {
  assert.equal(outcomeOf(reviewedFile("a", ACCEPTED, REJECTED)), "partial");
});

test("the next file is the first undecided one below", () => {
  const files = [
    reviewedFile("a", PENDING),
    reviewedFile("b", ACCEPTED),
    reviewedFile("c", REJECTED),
    reviewedFile("d", PENDING),
  ];
  assert.equal(nextPendingFile(files, "b"), "d");
});

test("after the last file comes the first", () => {
  assert.equal(nextPendingFile([reviewedFile("a", PENDING), reviewedFile("b", ACCEPTED)], "b"), "a");
});

test("a file is never its own next file", () => {
  assert.equal(nextPendingFile([reviewedFile("a", PENDING)], "a"), undefined);
});
