import assert from "node:assert/strict";
import { test } from "node:test";
import { summarizeReview } from "../src/shared/reviewProgress";
import type { Approval, ApprovalOption } from "../src/wire.generated";
import { agreeLabel, declineLabel, layOutOptions } from "../webview/approvalOptions";
import { approval, reviewedFile } from "./builders";

type Labels = Partial<Record<ApprovalOption["id"], string>>;

const UNCHECKED = { network: false, save: false };
const NO_REVIEW = summarizeReview([]);
const COMMAND: Labels = {
  allow: "Allow once",
  allow_with_network: "Allow with network",
  save_and_allow: "Save and allow",
  deny: "Decline",
};
const EDIT: Labels = { allow: "Accept", deny: "Reject" };

const labelsOf = (options: ApprovalOption[]) => options.map(({ label }) => label);

/** The layout depends only on the IDs and the labels of the options. */
function layOut(labels: Labels, fields: Partial<Approval> = {}) {
  const options = Object.entries(labels).map(([id, label]) => ({ id, label }) as ApprovalOption);
  return layOutOptions(approval({ ...fields, options }));
}

test("the primary button of a trust card trusts the folder for good", () => {
  const layout = layOut(
    { allow: "Trust for this chat", allow_always: "Trust", deny: "Not now" },
    { kind: "trust" },
  );
  assert.equal(layout.agree.id, "allow_always");
  assert.deepEqual(labelsOf([...layout.besideAgree, ...layout.others]), ["Trust for this chat"]);
});

test("on any other card the primary button allows only once", () => {
  const layout = layOut({ ...EDIT, allow_always: "Accept edits for this session" }, { kind: "edit" });
  assert.equal(layout.agree.id, "allow");
  assert.deepEqual(labelsOf(layout.others), ["Accept edits for this session"]);
});

test("the options that remember a pattern stand apart", () => {
  const labels = {
    ...COMMAND,
    preview: "Preview",
    allow_for_session: "In this session",
    allow_always: "In this project",
  };
  const layout = layOut(labels, { remembers: ["touch *"] });
  assert.deepEqual(labelsOf(layout.remember), ["In this session", "In this project"]);
  assert.deepEqual(labelsOf(layout.others), ["Preview"]);
});

test("the options that a checkbox stands in for get no button", () => {
  const { besideAgree, others, remember } = layOut(COMMAND);
  assert.deepEqual([...besideAgree, ...others, ...remember], []);
});

for (const [checked, label] of [
  [UNCHECKED, "Allow once"],
  [{ network: true, save: false }, "Allow with network"],
  [{ network: false, save: true }, "Save and allow"],
  [{ network: true, save: true }, "Save and allow with network"],
] as const) {
  test(`the checkboxes can make the primary button say "${label}"`, () => {
    assert.equal(agreeLabel(layOut(COMMAND), checked, NO_REVIEW), label);
  });
}

test("with several hunks, the buttons say that they decide all", () => {
  const review = summarizeReview([reviewedFile("a", { id: "one" }, { id: "two" })]);
  assert.equal(agreeLabel(layOut(EDIT), UNCHECKED, review), "Accept all");
  assert.equal(declineLabel(layOut(EDIT), review), "Reject all");
});

test("after a rejection, the primary button accepts the rest", () => {
  const review = summarizeReview([reviewedFile("a", { id: "one", state: "rejected" }, { id: "two" })]);
  assert.equal(agreeLabel(layOut(EDIT), UNCHECKED, review), "Accept the rest");
});
