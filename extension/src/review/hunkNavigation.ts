// Reads which lines of a diff are on the screen, and scrolls it to a hunk.
import * as vscode from "vscode";
import type { ReviewedFile } from "../wire.generated";
import { type LineRange, linesOfHunk, nextPendingHunk } from "./hunks";

/** A hunk that removes the end of a file lies past the last line, and is in view whenever that is. */
export function visibleLines(editor: vscode.TextEditor): LineRange[] {
  const lastLine = editor.document.lineCount - 1;
  return editor.visibleRanges.map(({ start, end }) => ({
    first: start.line,
    last: end.line >= lastLine ? Infinity : end.line,
  }));
}

/** Puts the cursor on the next undecided hunk from the line on, or else on the first one. */
export function goToNextHunk(file: ReviewedFile, editor: vscode.TextEditor, line: number): void {
  const hunk = nextPendingHunk(file, line);
  if (!hunk) return;
  const { first, last } = linesOfHunk(file, hunk);
  const range = editor.document.validateRange(new vscode.Range(first, 0, last, 0));
  editor.selection = new vscode.Selection(range.start, range.start);
  editor.revealRange(range, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
}
