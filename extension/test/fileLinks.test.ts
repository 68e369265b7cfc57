import assert from "node:assert/strict";
import { test } from "node:test";
import { findReferences, parseLinkTarget } from "../webview/fileReferences";
import { renderMarkdown } from "../webview/renderMarkdown";

const referencesIn = (text: string) => findReferences(text).map(({ reference }) => reference);

test("a path by itself opens at its first line", () => {
  assert.deepEqual(referencesIn("See src/calc.py now"), [{ path: "src/calc.py", line: 1, column: 1 }]);
});

test("a line and a column may follow a path", () => {
  assert.deepEqual(referencesIn("calc.py:12:5"), [{ path: "calc.py", line: 12, column: 5 }]);
});

for (const range of ["calc.py:3-9", "calc.py#L3-L9"]) {
  test(`the range ${range} opens at its first line`, () => {
    assert.deepEqual(referencesIn(range), [{ path: "calc.py", line: 3, column: 1 }]);
  });
}

test("a link covers the position, and not the punctuation around it", () => {
  const text = "It is in (a.py:2), or in b.py.";
  const covered = findReferences(text).map(({ start, end }) => text.slice(start, end));
  assert.deepEqual(covered, ["a.py:2", "b.py"]);
});

test("a word without an extension is not taken for a file", () => {
  assert.deepEqual(referencesIn("Look in src/tools, and stop."), []);
});

test("the target of a link may have spaces and no extension", () => {
  assert.deepEqual(parseLinkTarget("my app/Makefile:7"), { path: "my app/Makefile", line: 7, column: 1 });
});

test("an empty target names no file", () => {
  assert.equal(parseLinkTarget(""), undefined);
});

test("a Markdown link to a file gives the browser no address", () => {
  assert.equal(renderMarkdown("[it](src/a.py:2)"), '<p><span data-file="src/a.py:2">it</span></p>\n');
});

test("a link to the web stays a link, also after a link to a file", () => {
  assert.match(
    renderMarkdown("[a](a.py) [b](https://example.com)"),
    /<a href="https:\/\/example.com">b<\/a>/,
  );
});

test("a link to an editor command stays text", () => {
  assert.equal(renderMarkdown("[a](command:quit)"), "<p>[a](command:quit)</p>\n");
});

test("HTML in a reply is escaped", () => {
  assert.equal(renderMarkdown("<b>a</b>"), "<p>&lt;b&gt;a&lt;/b&gt;</p>\n");
});
