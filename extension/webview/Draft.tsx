// Draws a chat's draft: its bar above the composer, and the evidence on the card of its review.
import type { ComponentChildren } from "preact";
import type { Approval, DraftChange, DraftCommand, DraftSummary } from "../src/wire.generated";
import { post, sendPrompt } from "./host";
import { escapeInvisible, plural } from "./text";
import { Button, Icon, IconButton } from "./widgets";

export function describeSize({ file_count, added, removed }: DraftSummary): string {
  return file_count ? `${plural(file_count, "file")} +${added} −${removed}` : "no changes";
}

/** A pass that is stale, or that is not the tests' own, proves nothing. It gets no tick. */
export function toneOf({ exit_code, is_stale, may_hide_failure }: DraftCommand): "ok" | "failed" | "unsure" {
  if (exit_code !== 0) return "failed";
  return is_stale || may_hide_failure ? "unsure" : "ok";
}

export function describeOutcome({ exit_code, is_stale, may_hide_failure }: DraftCommand): string {
  let outcome = exit_code === null ? "did not finish" : `exit ${exit_code}`;
  if (may_hide_failure) outcome += " of its last part only";
  return is_stale ? `${outcome}, stale` : outcome;
}

export const TONE_ICONS = { ok: "pass", failed: "error", unsure: "warning", info: "info" };

function Fact({ tone, children }: { tone: keyof typeof TONE_ICONS; children: ComponentChildren }) {
  return (
    <li class={`tone-${tone}`}>
      <Icon name={TONE_ICONS[tone]} /> <span>{children}</span>
    </li>
  );
}

function namesOf(paths: string[]): string {
  return escapeInvisible(paths.join(", "));
}

export function DraftEvidence({ approval: { draft, review } }: { approval: Approval }) {
  if (!draft?.summary) return null;
  const { commands, commits, files, notes } = draft.summary;
  // The user may also have changed a file since the review began.
  const reopened = review.filter((file) => file.conflicts.length).map(({ diff }) => diff.path);
  const conflicts = [...new Set([...draft.summary.conflicts, ...reopened])];
  const protectedPaths = files.filter((file) => file.is_protected).map(({ path }) => path);
  const ignoredPaths = files.filter((file) => file.is_ignored).map(({ path }) => path);
  return (
    <ul class="evidence" aria-label="Evidence">
      {commands.map((run) => (
        <Fact tone={toneOf(run)}>
          <code title={run.command}>{escapeInvisible(run.command)}</code>{" "}
          <span class="muted" title={run.is_stale ? "Files have changed since it ran" : undefined}>
            {describeOutcome(run)}
          </span>
        </Fact>
      ))}
      {!commands.length && <Fact tone="unsure">No test or build command has run.</Fact>}
      {conflicts.length > 0 && (
        <Fact tone="failed">
          You have changed the same lines of {namesOf(conflicts)}.{" "}
          <Button look="link" onClick={() => sendPrompt("/drafts resolve")}>
            Have the agent merge them
          </Button>
        </Fact>
      )}
      {protectedPaths.length > 0 && (
        <Fact tone="unsure">Protected, because it controls what runs: {namesOf(protectedPaths)}</Fact>
      )}
      {ignoredPaths.length > 0 && <Fact tone="info">Ignored by git: {namesOf(ignoredPaths)}</Fact>}
      {commits.length > 0 && (
        <Fact tone="info">
          <span title={commits.join("\n")}>It has {plural(commits.length, "commit")}.</span>{" "}
          <Button look="link" onClick={() => sendPrompt(`/drafts branch ${draft.id}`)}>
            Make a branch
          </Button>
        </Fact>
      )}
      {notes.map((note) => (
        <Fact tone="info">{escapeInvisible(note)}</Fact>
      ))}
    </ul>
  );
}

export function DraftBar({ draft, isReviewing }: { draft: DraftChange; isReviewing: boolean }) {
  const { id, summary } = draft;
  const isIdle = draft.state === "ready";
  // Without a summary, as after a crash, only a review can tell what the draft holds.
  const mayHaveFiles = summary?.file_count !== 0;
  const hasOnlyCommits = !mayHaveFiles && Boolean(summary?.commits.length);
  return (
    <div class="draft-bar" role="group" aria-label="Draft">
      <Icon name="layers-active" />
      <span class="grow stored-title" title={`Draft ${id}. Nothing in it has reached your files.`}>
        Draft <span class="muted">{summary && describeSize(summary)}</span>
      </span>
      {isIdle && mayHaveFiles && !isReviewing && (
        <Button look="link" onClick={() => sendPrompt("/drafts review")}>
          Review
        </Button>
      )}
      {isIdle && hasOnlyCommits && (
        <Button look="link" onClick={() => sendPrompt("/drafts branch")}>
          Make a branch
        </Button>
      )}
      <IconButton
        icon="terminal"
        label="Open a terminal in the draft"
        isHarmless
        onClick={() => post({ type: "openDraftTerminal", id })}
      />
      <IconButton
        icon="trash"
        label="Discard the draft"
        disabled={!isIdle}
        isHarmless
        onClick={() => post({ type: "discardDraft", id })}
      />
    </div>
  );
}
