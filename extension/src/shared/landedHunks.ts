// Lists the hunks that are in the files already, and that the user has neither accepted nor kept.
import type { FileDiff, Hunk, TurnChanges } from "../wire.generated";
import type { Turn } from "./timeline";

export interface LandedHunk {
  turn: string;
  path: string;
  hunk: Hunk;
  /** Lines count from 0. A hunk that only removes lines has the line that follows them. */
  firstLine: number;
  addedCount: number;
}

/** Returns the turn's files that have such hunks, with only those. */
export function openFiles({ files, accepted }: TurnChanges): FileDiff[] {
  const withOpenHunks = files.map((file) => ({
    ...file,
    hunks: file.hunks.filter(({ id }) => !accepted[file.path]?.includes(id)),
  }));
  return withOpenHunks.filter(({ hunks }) => hunks.length);
}

/** Returns the hunks by file and line. One whose lines have changed since has no place in its file. */
export function landedHunks(turns: Turn[]): LandedHunk[] {
  const found: LandedHunk[] = [];
  for (const { changes } of turns) {
    if (!changes) continue;
    for (const { path, kind, hunks } of openFiles(changes)) {
      if (kind === "delete" || changes.changed_since.includes(path)) continue;
      for (const hunk of hunks) {
        const addedCount = hunk.added.length + hunk.added_cut;
        found.push({ turn: changes.turn, path, hunk, firstLine: hunk.new_start - 1, addedCount });
      }
    }
  }
  return found.sort((one, other) => compare(one, other.path, other.firstLine));
}

function compare({ path, firstLine }: LandedHunk, otherPath: string, otherLine: number): number {
  return path.localeCompare(otherPath) || firstLine - otherLine;
}

export function lastLineOf({ firstLine, addedCount }: LandedHunk): number {
  return firstLine + Math.max(addedCount, 1) - 1;
}

/** Returns the hunk after or before a place. The last hunk of the last file leads to the first. */
export function adjacentHunk(
  hunks: LandedHunk[],
  place: { path: string; line: number } | undefined,
  direction: "next" | "previous",
): LandedHunk | undefined {
  if (direction === "next") {
    return hunks.find((hunk) => place && compare(hunk, place.path, place.line) > 0) ?? hunks[0];
  }
  return hunks.findLast((hunk) => place && compare(hunk, place.path, place.line) < 0) ?? hunks.at(-1);
}

/** Says in one short line what a hunk has removed. */
export function describeRemoval({ removed, lines_cut, added_cut }: Hunk, maxChars: number): string {
  const count = removed.length + lines_cut - added_cut;
  if (!count) return "";
  const firstText = removed.find((line) => line.trim())?.trim() ?? "";
  const shown = firstText.length > maxChars ? `${firstText.slice(0, maxChars)}…` : firstText;
  if (count > 1) return `− ${shown} (${count} lines)`;
  return `− ${shown || "a blank line"}`;
}
