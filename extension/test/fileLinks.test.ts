import assert from "node:assert/strict";
import { test } from "node:test";
import {
  chooseReferences,
  findReferences,
  parseLinkTarget,
  referenceAtStartOf,
} from "../webview/fileReferences";
import { renderMarkdown } from "../webview/renderMarkdown";

const FILES = [
  "src/calc.py",
  "calc.py",
  "a.py",
  "b.py",
  "Makefile",
  "app/[id]/page.tsx",
  "app/(shop)/page.tsx",
  "my notes.md",
  "notes.md",
  "crème brûlée.txt",
  "bin/run",
  ".gitignore",
];
const linksIn = (text: string) => chooseReferences(findReferences(text), (path) => FILES.includes(path));
const referencesIn = (text: string) => linksIn(text).map(({ reference }) => reference);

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
  const covered = linksIn(text).map(({ start, end }) => text.slice(start, end));
  assert.deepEqual(covered, ["a.py:2", "b.py"]);
});

test("an ordinary word is not even looked up", () => {
  assert.deepEqual(findReferences("Look in tools, and stop."), []);
});

for (const path of FILES) {
  test(`${path} is a link in a sentence, and in brackets`, () => {
    const expected = [{ path, line: 3, column: 1 }];
    assert.deepEqual(referencesIn(`I changed the file ${path}:3.`), expected);
    assert.deepEqual(referencesIn(`It is done (${path}:3).`), expected);
  });
}

test("a line of a search's result begins with its link", () => {
  const found = referenceAtStartOf("my app/a.py:12:  x = 1");
  assert.deepEqual(found, { reference: { path: "my app/a.py", line: 12, column: 1 }, start: 0, end: 14 });
});

test("a bare address is a link, and a name that only looks like a domain is not", () => {
  assert.match(renderMarkdown("See https://example.com/a."), /<a href="https:\/\/example.com\/a">/);
  assert.equal(renderMarkdown("setup.py"), "<p>setup.py</p>\n");
});

test("a task list has boxes in place of its brackets", () => {
  const html = renderMarkdown("- [x] one\n- [ ] two\n\n[ ] three");
  assert.deepEqual(html.match(/<input[^>]*> \w+/g), [
    '<input type="checkbox" disabled checked> one',
    '<input type="checkbox" disabled> two',
  ]);
});

test("only a shell's code block can go to the terminal, and its language stays text", () => {
  assert.match(renderMarkdown("```bash\nls\n```"), /data-action="terminal"/);
  assert.doesNotMatch(renderMarkdown("```<b>\nls\n```"), /data-action="terminal"|<b>/);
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
