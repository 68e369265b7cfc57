import assert from "node:assert/strict";
import { test } from "node:test";
import type { SlashCommand } from "../src/wire.generated";
import { typedWord } from "../webview/suggestions";

const COMMANDS: SlashCommand[] = [
  { name: "mode", description: "", choices: { agent: "", ask: "", plan: "" }, starts_turn: false },
];

const suggestedFor = (text: string) => typedWord(text, COMMANDS)?.suggestions.map(({ insert }) => insert);

test("the commands of the backend and of the panel are both suggested", () => {
  assert.deepEqual(suggestedFor("/mod"), ["/mode ", "/model "]);
});

test("the choices of a command are suggested for its argument", () => {
  assert.deepEqual(suggestedFor("/mode a"), ["agent", "ask"]);
});

test("a slash inside a message is not a command", () => {
  assert.equal(suggestedFor("look in /mod"), undefined);
});

test("the mentions of the editor are suggested", () => {
  assert.deepEqual(suggestedFor("see @te"), ["@terminal "]);
});

test("an email address is not a mention", () => {
  assert.equal(suggestedFor("write to me@te"), undefined);
});

test("the backend is asked for the names of models, and not for other arguments", () => {
  assert.equal(typedWord("/model g", COMMANDS)?.needsBackend, true);
  assert.equal(typedWord("/mode a", COMMANDS)?.needsBackend, false);
});
