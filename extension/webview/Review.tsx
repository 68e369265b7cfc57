// Draws the files of a review on its card. A decided file or hunk keeps its place, and can be reopened.
import { useEffect, useRef, useState } from "preact/hooks";
import { type Outcome, outcomeOf, type ReviewSummary } from "../src/shared/reviewProgress";
import type { Approval, Hunk, ReviewedFile } from "../src/wire.generated";
import { FileDiffView } from "./Diff";
import { post } from "./host";
import { escapeInvisible } from "./text";
import { Button, Icon, IconButton } from "./widgets";

const MAX_FILES_OPEN = 3;
const OUTCOME_LABELS = { accepted: "Accepted", rejected: "Rejected", partial: "In part" };

/** A decision applies to this hunk, or to the whole file if there is no hunk. */
interface Target {
  approval_id: string;
  path: string;
  hunk_id?: string;
}

function decide(target: Target, accept: boolean): void {
  post({ type: "decide", params: { ...target, accept } });
}

interface DecisionProps {
  target: Target;
  /** The labels of the buttons call the file or hunk by this name. */
  name: string;
  outcome?: Outcome;
  mayAccept: boolean;
}

function DecisionButtons({ target, name, outcome, mayAccept }: DecisionProps) {
  // The undo button takes over the element of the button that was pressed, so the focus stays.
  const [pressed, setPressed] = useState("reject");

  function press(button: "accept" | "reject"): void {
    setPressed(button);
    decide(target, button === "accept");
  }

  if (outcome) {
    return (
      <>
        <span class={`decision ${outcome}`}>{OUTCOME_LABELS[outcome]}</span>
        <IconButton
          key={pressed}
          icon="discard"
          label={`Undo the decision on ${name}`}
          onClick={() => post({ type: "undecide", params: target })}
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

function ConflictButtons({ target, mayAccept }: { target: Target; mayAccept: boolean }) {
  return (
    <>
      <Button
        look="link"
        title="Leave these lines as the file has them now"
        onClick={() => decide(target, false)}
      >
        Keep mine
      </Button>
      <Button
        look="link"
        title="Replace these lines with the proposed ones"
        disabled={!mayAccept}
        onClick={() => decide(target, true)}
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
      <Icon name="warning" /> {escapeInvisible(reason)} No file has been changed yet, and your other decisions
      are kept.
    </p>
  );
}

interface ReviewFileProps {
  approval: Approval;
  file: ReviewedFile;
  mayAccept: boolean;
}

function ReviewFile({ approval, file, mayAccept }: ReviewFileProps) {
  const { path, hunks } = file.diff;
  const target = { approval_id: approval.id, path };
  const hasConflict = file.conflicts.length > 0;

  function hunkActions({ id }: Hunk) {
    const hunkTarget = { ...target, hunk_id: id };
    if (file.conflicts.includes(id)) return <ConflictButtons target={hunkTarget} mayAccept={mayAccept} />;
    return (
      <DecisionButtons target={hunkTarget} name="hunk" outcome={file.decisions[id]} mayAccept={mayAccept} />
    );
  }

  const actions = (
    <>
      <IconButton
        icon="diff"
        label={`Open the diff of ${path}`}
        onClick={() => post({ type: "showProposal", approvalId: approval.id, path })}
      />
      {(approval.review.length > 1 || hasConflict) && (
        <DecisionButtons target={target} name={path} outcome={outcomeOf(file)} mayAccept={mayAccept} />
      )}
    </>
  );
  return (
    <FileDiffView
      key={String(hasConflict)} // A new key opens the file when a conflict comes up.
      file={file.diff}
      startOpen={hasConflict || approval.review.length <= MAX_FILES_OPEN}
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

interface ReviewProgressProps {
  approvalId: string;
  summary: ReviewSummary;
  /** What the user rejects stays in the draft. */
  isDraft: boolean;
  rejectRest: () => void;
}

/** This line is there from the start, so that a decision moves nothing on the card. */
export function ReviewProgress({ approvalId, summary, isDraft, rejectRest }: ReviewProgressProps) {
  const { fileCount, decidedFileCount, hunkCount, acceptedCount, rejectedCount } = summary;
  let progress = `${acceptedCount + rejectedCount} of ${hunkCount} decided`;
  if (fileCount > 1) progress = `${decidedFileCount} of ${fileCount} files`;
  return (
    <p class="review-progress">
      <span class="muted grow">{progress}</span>
      {acceptedCount > 0 && (
        <Button look="link" title="Apply only what you have accepted" onClick={rejectRest}>
          {isDraft ? "Apply only these" : "Reject the rest"}
        </Button>
      )}
      {fileCount > 1 && (
        <IconButton
          icon="diff-multiple"
          label="Open all the diffs"
          isHarmless
          onClick={() => post({ type: "showWholeReview", approvalId })}
        />
      )}
    </p>
  );
}
