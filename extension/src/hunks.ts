// Where the hunks of a reviewed file stand in the right side of its diff.
import * as vscode from "vscode";
import type { Hunk, ReviewedFile } from "./wire.generated";

export function pendingHunks(file: ReviewedFile): Hunk[] {
  return file.diff.hunks.filter(({ id }) => !file.decisions[id]);
}

/** A hunk that only removes lines gets the line that follows them. */
export function rangeOfHunk(file: ReviewedFile, hunk: Hunk): vscode.Range {
  const firstLine = hunk.new_start - 1;
  const lineCount = Math.max(file.lengths[hunk.id] ?? 0, 1);
  return new vscode.Range(firstLine, 0, firstLine + lineCount - 1, 0);
}

/** Returns the undecided hunks that have at least one line on the screen. */
export function visibleHunks(file: ReviewedFile, editor: vscode.TextEditor): Hunk[] {
  return pendingHunks(file).filter((hunk) => {
    const { start, end } = editor.document.validateRange(rangeOfHunk(file, hunk));
    return editor.visibleRanges.some((shown) => start.line <= shown.end.line && end.line >= shown.start.line);
  });
}

/** Returns the first of `hunks` that is at or below the line. */
export function hunkFrom(file: ReviewedFile, hunks: Hunk[], line: number): Hunk | undefined {
  return hunks.find((hunk) => rangeOfHunk(file, hunk).end.line >= line);
}

/** Returns the visible hunk at the line, else the next visible one, else the one before. */
export function visibleHunkNear(
  file: ReviewedFile,
  editor: vscode.TextEditor,
  line: number,
): Hunk | undefined {
  const hunks = visibleHunks(file, editor);
  const isLineVisible = editor.visibleRanges.some(({ start, end }) => start.line <= line && line <= end.line);
  if (!isLineVisible) return hunks[0];
  return hunkFrom(file, hunks, line) ?? hunks.at(-1);
}

/** Puts the cursor on the next undecided hunk from the line on, or else on the first one. */
export function goToNextHunk(file: ReviewedFile, editor: vscode.TextEditor, line: number): void {
  const hunks = pendingHunks(file);
  const next = hunkFrom(file, hunks, line) ?? hunks[0];
  if (!next) return;
  const range = editor.document.validateRange(rangeOfHunk(file, next));
  editor.selection = new vscode.Selection(range.start, range.start);
  editor.revealRange(range, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
}
