import assert from "node:assert/strict";
import { test } from "node:test";
import { asOneCommandLine } from "../src/shared/terminalText";
import { PromptRecall } from "../webview/promptRecall";
import { defaultOption } from "../webview/suggestions";
import { describeMove } from "../webview/text";

const options = (...paths: string[]) =>
  paths.map((path) => ({ label: path, detail: "", insert: `@${path} ` }));

test("Enter takes a file only if the typed word begins its name or one of its folders", () => {
  assert.equal(defaultOption("@cache", options("docs/architecture.md")), -1);
  assert.equal(defaultOption("@cache", options("docs/architecture.md", "src/Cache.py")), 1);
});

test("Up goes back through the prompts, and Down returns to an empty composer", () => {
  const recall = new PromptRecall();
  const prompts = ["first", "second"];
  assert.equal(recall.step("older", "", prompts), "second");
  assert.equal(recall.step("older", "second", prompts), "first");
  assert.equal(recall.step("older", "first", prompts), undefined);
  assert.equal(recall.step("newer", "second", prompts), "");
});

test("Up never replaces what the user has typed", () => {
  assert.equal(new PromptRecall().step("older", "half a thought", ["first"]), undefined);
});

test("a new chat recalls what was sent in another", () => {
  const recall = new PromptRecall();
  recall.remember("elsewhere");
  assert.equal(recall.step("older", "", []), "elsewhere");
});

for (const [script, line] of [
  ["# install\nnpm i \\\n  -D vite\r\nnpm test\n", "npm i -D vite && npm test"],
  ["$ ls\na.txt\n$ pwd", "ls && pwd"],
  ["echo \u001b[201~hi", "echo [201~hi"],
  ["cat <<EOF\nx\nEOF", undefined],
  ["for f in *; do\necho $f\ndone", undefined],
  ["git commit -m 'a\nb'", undefined],
  ["make # slow\nls", undefined],
] as const) {
  test(`${JSON.stringify(script)} reaches a terminal as ${line}`, () => {
    assert.equal(asOneCommandLine(script), line);
  });
}

test("a rename names only what has changed", () => {
  assert.equal(describeMove("shop/cart.py", "shop/basket.py"), "Renamed from cart.py");
  assert.equal(describeMove("cart.py", "shop/cart.py"), "Moved from cart.py");
});
