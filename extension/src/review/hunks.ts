// Finds the hunks of a reviewed file by their lines in the right side of its diff.
import { pendingHunks } from "../shared/reviewProgress";
import type { Hunk, ReviewedFile } from "../wire.generated";

/** Lines count from 0, as VS Code's do, and both ends are included. */
export interface LineRange {
  first: number;
  last: number;
}

/** A hunk that only removes lines gets the line that follows them. */
export function linesOfHunk(file: ReviewedFile, hunk: Hunk): LineRange {
  const first = hunk.new_start - 1;
  const lineCount = Math.max(file.lengths[hunk.id] ?? 0, 1);
  return { first, last: first + lineCount - 1 };
}

/** Returns the first conflict, or else the first undecided hunk. */
export function firstHunkToReview(file: ReviewedFile): Hunk | undefined {
  const hunks = pendingHunks(file);
  return hunks.find(({ id }) => file.conflicts.includes(id)) ?? hunks[0];
}

function overlap(one: LineRange, other: LineRange): boolean {
  return one.first <= other.last && one.last >= other.first;
}

/** Returns the undecided hunks that have at least one line on the screen. */
export function visibleHunks(file: ReviewedFile, screen: LineRange[]): Hunk[] {
  return pendingHunks(file).filter((hunk) => screen.some((shown) => overlap(linesOfHunk(file, hunk), shown)));
}

function firstAtOrBelow(file: ReviewedFile, hunks: Hunk[], line: number): Hunk | undefined {
  return hunks.find((hunk) => linesOfHunk(file, hunk).last >= line);
}

/** Returns the visible hunk at the line, else the next visible one, else the one before. */
export function visibleHunkNear(file: ReviewedFile, screen: LineRange[], line: number): Hunk | undefined {
  const hunks = visibleHunks(file, screen);
  const isLineVisible = screen.some(({ first, last }) => first <= line && line <= last);
  if (!isLineVisible) return hunks[0];
  return firstAtOrBelow(file, hunks, line) ?? hunks.at(-1);
}

/** Returns the next undecided hunk from the line on, or else the first one. */
export function nextPendingHunk(file: ReviewedFile, line: number): Hunk | undefined {
  const hunks = pendingHunks(file);
  return firstAtOrBelow(file, hunks, line) ?? hunks[0];
}
