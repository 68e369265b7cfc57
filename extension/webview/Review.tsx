// The files of a review on its card. A decided file or hunk keeps its place, and can be reopened.
import { useEffect, useRef, useState } from "preact/hooks";
import type { Approval, Hunk, ReviewedFile } from "../src/wire.generated";
import { File } from "./Diff";
import { tell } from "./host";
import { Button, Icon, IconButton, visible } from "./parts";

const MOST_FILES_OPEN = 3;
const OUTCOME_LABELS = { accepted: "Accepted", rejected: "Rejected", partial: "In part" };

type Outcome = keyof typeof OUTCOME_LABELS;

interface Place {
  approval_id: string;
  path: string;
  hunk_id?: string;
}

interface Summary {
  hunkCount: number;
  acceptedCount: number;
  rejectedCount: number;
  hasOnlyConflicts: boolean;
}

export function summarizeReview(files: ReviewedFile[]): Summary {
  const hunkCount = files.flatMap((file) => file.diff.hunks).length;
  const decisions = files.flatMap((file) => Object.values(file.decisions));
  const acceptedCount = decisions.filter((decision) => decision === "accepted").length;
  const conflictCount = files.flatMap((file) => file.conflicts).length;
  return {
    hunkCount,
    acceptedCount,
    rejectedCount: decisions.length - acceptedCount,
    hasOnlyConflicts: conflictCount > 0 && conflictCount + decisions.length === hunkCount,
  };
}

/** A file has no outcome until all its hunks are decided. */
function outcomeOf({ diff, decisions }: ReviewedFile): Outcome | undefined {
  const made = Object.values(decisions);
  if (made.length < diff.hunks.length) return undefined;
  return new Set(made).size > 1 ? "partial" : made[0];
}

function decide(place: Place, accept: boolean): void {
  tell({ type: "decide", params: { ...place, accept } });
}

interface DecisionProps {
  place: Place;
  /** How the buttons' labels name the file or hunk. */
  name: string;
  outcome?: Outcome;
  mayAccept: boolean;
}

function DecisionButtons({ place, name, outcome, mayAccept }: DecisionProps) {
  // The undo button takes over the element of the button that was pressed, so the focus stays.
  const [pressed, setPressed] = useState("reject");

  function press(button: "accept" | "reject"): void {
    setPressed(button);
    decide(place, button === "accept");
  }

  if (outcome) {
    return (
      <>
        <span class={`decision ${outcome}`}>{OUTCOME_LABELS[outcome]}</span>
        <IconButton
          key={pressed}
          icon="discard"
          label={`Undo the decision on ${name}`}
          onClick={() => tell({ type: "undecide", params: place })}
        />
      </>
    );
  }
  return (
    <>
      <IconButton
        key="accept"
        icon="check"
        label={`Accept ${name}`}
        disabled={!mayAccept}
        onClick={() => press("accept")}
      />
      <IconButton key="reject" icon="close" label={`Reject ${name}`} onClick={() => press("reject")} />
    </>
  );
}

function ConflictButtons({ place, mayAccept }: { place: Place; mayAccept: boolean }) {
  return (
    <>
      <Button
        look="link"
        title="Leave these lines as the file has them now"
        onClick={() => decide(place, false)}
      >
        Keep mine
      </Button>
      <Button
        look="link"
        title="Replace these lines with the proposed ones"
        disabled={!mayAccept}
        onClick={() => decide(place, true)}
      >
        Use proposed
      </Button>
    </>
  );
}

function ConflictNotice({ reason }: { reason: string }) {
  const notice = useRef<HTMLParagraphElement>(null);
  useEffect(() => {
    notice.current?.scrollIntoView({ block: "nearest" });
  }, []);
  return (
    <p ref={notice} class="conflict-notice" role="alert">
      <Icon name="warning" /> {visible(reason)} Nothing has landed, and your other decisions are kept.
    </p>
  );
}

interface FileProps {
  approval: Approval;
  file: ReviewedFile;
  mayAccept: boolean;
}

function ReviewFile({ approval, file, mayAccept }: FileProps) {
  const { path, hunks } = file.diff;
  const place = { approval_id: approval.id, path };
  const hasConflict = file.conflicts.length > 0;

  function hunkActions({ id }: Hunk) {
    const hunkPlace = { ...place, hunk_id: id };
    if (file.conflicts.includes(id)) return <ConflictButtons place={hunkPlace} mayAccept={mayAccept} />;
    return (
      <DecisionButtons place={hunkPlace} name="hunk" outcome={file.decisions[id]} mayAccept={mayAccept} />
    );
  }

  const actions = (
    <>
      <IconButton
        icon="diff"
        label={`Open the diff of ${path}`}
        onClick={() => tell({ type: "showProposal", approvalId: approval.id, path })}
      />
      {(approval.review.length > 1 || hasConflict) && (
        <DecisionButtons place={place} name={path} outcome={outcomeOf(file)} mayAccept={mayAccept} />
      )}
    </>
  );
  return (
    <File
      key={String(hasConflict)} // A new key opens the file when a conflict comes up.
      file={file.diff}
      startOpen={hasConflict || approval.review.length <= MOST_FILES_OPEN}
      actions={actions}
      notice={hasConflict && <ConflictNotice reason={file.conflict_reason} />}
      hunkActions={hunkActions}
      showsHunkActions={hunks.length > 1 || hasConflict}
    />
  );
}

export function ReviewFiles({ approval, mayAccept }: { approval: Approval; mayAccept: boolean }) {
  return (
    <div class="files">
      {approval.review.map((file) => (
        <ReviewFile key={file.diff.path} approval={approval} file={file} mayAccept={mayAccept} />
      ))}
    </div>
  );
}

/** This line is there from the start, so that a decision moves nothing on the card. */
export function ReviewProgress({ summary, rejectRest }: { summary: Summary; rejectRest: () => void }) {
  const { hunkCount, acceptedCount, rejectedCount } = summary;
  return (
    <p class="review-progress">
      <span class="muted">
        {acceptedCount + rejectedCount} of {hunkCount} decided
      </span>
      {acceptedCount > 0 && (
        <Button look="link" title="Land only what you have accepted" onClick={rejectRest}>
          Reject the rest
        </Button>
      )}
    </p>
  );
}
