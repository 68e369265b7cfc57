import assert from "node:assert/strict";
import { test } from "node:test";
import { summarizeReview } from "../src/shared/reviewProgress";
import type { Approval, ApprovalOption } from "../src/wire.generated";
import { agreeLabel, declineLabel, lastingScope, layOutOptions } from "../webview/approvalOptions";
import { approval, reviewedFile } from "./builders";

type Labels = Partial<Record<ApprovalOption["id"], string>>;

const NO_REVIEW = summarizeReview([]);
const COMMAND: Labels = {
  allow: "Allow once",
  allow_with_network: "Allow with network",
  save_and_allow: "Save and allow",
  preview: "Preview",
  allow_for_session: "In this session",
  allow_always: "In this project",
  allow_sandboxed: "Allow sandboxed commands for this session",
  deny: "Decline",
};
const LASTING: Labels = {
  allow: "Allow once",
  allow_for_session: "In this session",
  allow_always: "In this project",
  deny: "Decline",
};
const EDIT: Labels = { allow: "Accept", deny: "Reject" };

const labelsOf = (options: ApprovalOption[]) => options.map(({ label }) => label);

const idsOf = (options: ApprovalOption[]) => options.map(({ id }) => id);

/** Builds the options with only those parts of their decisions that the layout depends on. */
function layOut(labels: Labels, fields: Partial<Approval> = {}, isCommandEdited = false) {
  const options = Object.entries(labels).map(([id, label]) => {
    const isWanted = fields.network === "wanted" && id !== "allow_by_host";
    const decision = { choice: id === "deny" ? "deny" : "allow", network: isWanted };
    return { id, label, decision } as ApprovalOption;
  });
  return layOutOptions(approval({ ...fields, options }), isCommandEdited);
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

test("a command has two buttons, and its other ways to agree are in the menu", () => {
  const { menu, besideAgree, others, remember } = layOut(COMMAND, { remembers: ["touch *"] });
  assert.deepEqual([...besideAgree, ...others, ...remember], []);
  assert.deepEqual(idsOf(menu), [
    "allow_with_network",
    "preview",
    "allow_for_session",
    "allow_always",
    "allow_sandboxed",
  ]);
});

test("the menu does not repeat a network that the primary button gives", () => {
  const labels = { allow: "", allow_with_network: "", allow_by_host: "", deny: "" };
  assert.deepEqual(idsOf(layOut(labels, { network: "wanted" }).menu), ["allow_by_host"]);
});

test("an edited command cannot be allowed always", () => {
  const { menu } = layOut(COMMAND, { remembers: ["touch *"] }, true);
  assert.deepEqual(idsOf(menu), ["allow_with_network", "preview", "allow_sandboxed"]);
});

test("an option that would remember the network says so", () => {
  const scopes = (network: Approval["network"]) => layOut(LASTING, { network }).menu.map(lastingScope);
  assert.deepEqual(scopes("offered"), ["in this session", "in this project"]);
  assert.deepEqual(scopes("wanted"), ["with network in this session", "with network in this project"]);
});

test("every answer about a host has a button", () => {
  const { menu, besideAgree } = layOut(LASTING, { kind: "host", remembers: ["pypi.org"] });
  assert.deepEqual(labelsOf(besideAgree), ["In this session", "In this project"]);
  assert.deepEqual(menu, []);
});

test("on a tool's card, the options that remember a pattern stand apart", () => {
  const { remember } = layOut(LASTING, { kind: "tool", remembers: ["example.com"] });
  assert.deepEqual(labelsOf(remember), ["In this session", "In this project"]);
});

for (const [network, savesFirst, label] of [
  ["offered", false, "Allow once"],
  ["wanted", false, "Allow with network"],
  ["offered", true, "Save and allow"],
  ["wanted", true, "Save and allow with network"],
] as const) {
  test(`the primary button of a command can say "${label}"`, () => {
    assert.equal(agreeLabel(layOut(COMMAND, { network }), savesFirst, NO_REVIEW), label);
  });
}

test("with several hunks, the buttons say that they decide all", () => {
  const review = summarizeReview([reviewedFile("a", { id: "one" }, { id: "two" })]);
  assert.equal(agreeLabel(layOut(EDIT), false, review), "Accept all");
  assert.equal(declineLabel(layOut(EDIT), review), "Reject all");
});

test("after a rejection, the primary button accepts the rest", () => {
  const review = summarizeReview([reviewedFile("a", { id: "one", state: "rejected" }, { id: "two" })]);
  assert.equal(agreeLabel(layOut(EDIT), false, review), "Accept the rest");
});
