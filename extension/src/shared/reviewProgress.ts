// Works out how far the review of a proposal has come. A proposal is an edit that awaits approval.
import type { Hunk, ReviewedFile } from "../wire.generated";

export type Outcome = "accepted" | "rejected" | "partial";

export interface ReviewSummary {
  fileCount: number;
  decidedFileCount: number;
  hunkCount: number;
  acceptedCount: number;
  rejectedCount: number;
  /** This is true if hunks are left to decide, and each of them has a conflict. */
  hasOnlyConflicts: boolean;
}

export function pendingHunks(file: ReviewedFile): Hunk[] {
  return file.diff.hunks.filter(({ id }) => !file.decisions[id]);
}

/** Returns the path of the next file that has undecided hunks. After the last file comes the first. */
export function nextPendingFile(files: ReviewedFile[], afterPath: string): string | undefined {
  const index = files.findIndex(({ diff }) => diff.path === afterPath);
  const inOrder = [...files.slice(index + 1), ...files.slice(0, index)];
  return inOrder.find((file) => pendingHunks(file).length)?.diff.path;
}

export function summarizeReview(files: ReviewedFile[]): ReviewSummary {
  const hunkCount = files.flatMap((file) => file.diff.hunks).length;
  const decisions = files.flatMap((file) => Object.values(file.decisions));
  const acceptedCount = decisions.filter((decision) => decision === "accepted").length;
  const conflictCount = files.flatMap((file) => file.conflicts).length;
  return {
    fileCount: files.length,
    decidedFileCount: files.filter(outcomeOf).length,
    hunkCount,
    acceptedCount,
    rejectedCount: decisions.length - acceptedCount,
    hasOnlyConflicts: conflictCount > 0 && conflictCount + decisions.length === hunkCount,
  };
}

/** A file has no outcome until all its hunks are decided. */
export function outcomeOf({ diff, decisions }: ReviewedFile): Outcome | undefined {
  const made = Object.values(decisions);
  if (made.length < diff.hunks.length) return undefined;
  return new Set(made).size > 1 ? "partial" : made[0];
}
