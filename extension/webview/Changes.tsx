// Lists the files that a turn changed, with buttons to keep or undo them, and reports how an undo went.
import { openFiles } from "../src/shared/landedHunks";
import type { PanelState, UndoRequest } from "../src/shared/state";
import type { FileDiff, TakenBack, TurnChanges, UndoReport } from "../src/wire.generated";
import { Counts, FileDiffView, Hunks } from "./Diff";
import { post, runCommand } from "./host";
import { escapeInvisible, plural } from "./text";
import { Banner, Button, IconButton, Page } from "./widgets";

function heading({ undone, file_count, restored_count }: TurnChanges): string {
  if (!file_count) return undone ? "Nothing could be restored" : "These changes cannot be undone";
  if (restored_count === file_count) return `${plural(file_count, "file")} restored`;
  if (undone || restored_count) return `${restored_count} of ${plural(file_count, "file")} restored`;
  return `${plural(file_count, "file")} changed`;
}

function Notes({ notes }: { notes: string[] }) {
  return (
    <>
      {notes.map((note) => (
        <p class="muted left-out">{escapeInvisible(note)}</p>
      ))}
    </>
  );
}

/** The user has undone this file or hunk by itself, and can redo it. */
function TakenBackRow({ turn, takenBack: { id, path } }: { turn: string; takenBack: TakenBack }) {
  return (
    <div class="file taken-back">
      <span class="file-name muted" title={path}>
        Undone in {escapeInvisible(path)}
      </span>
      <IconButton
        icon="redo"
        label={`Redo ${path}`}
        onClick={() => post({ type: "putBack", params: { turn, id } })}
      />
    </div>
  );
}

interface KeepOrUndoProps {
  /** The labels of the buttons call the file or hunk by this name. */
  name: string;
  params: { turn: string; path: string; hunk_id?: string };
  isKept: boolean;
}

function KeepOrUndo({ name, params, isKept }: KeepOrUndoProps) {
  return (
    <>
      {!isKept && (
        <IconButton icon="check" label={`Keep ${name}`} onClick={() => post({ type: "keep", params })} />
      )}
      <IconButton icon="discard" label={`Undo ${name}`} onClick={() => post({ type: "takeBack", params })} />
    </>
  );
}

function ChangedFile({ turn, file, isKept }: { turn: string; file: FileDiff; isKept: boolean }) {
  const { path } = file;
  const openDiff = () => post({ type: "showChange", turn, path, exists: file.kind !== "delete" });
  return (
    <FileDiffView
      file={file}
      startOpen={false}
      hunkActions={(hunk) => (
        <KeepOrUndo name="hunk" isKept={isKept} params={{ turn, path, hunk_id: hunk.id }} />
      )}
      showsHunkActions={file.hunks.length > 1}
      actions={
        <>
          <IconButton icon="diff" label={`Open the diff of ${path}`} isHarmless onClick={openDiff} />
          <KeepOrUndo name={path} isKept={isKept} params={{ turn, path }} />
        </>
      }
    />
  );
}

export function Changes({ changes, busy }: { changes: TurnChanges; busy: boolean }) {
  const { turn, undone, file_count, restored_count } = changes;
  const files = openFiles(changes);
  const allFiles = [...changes.files, ...changes.kept_files].toSorted((one, other) =>
    one.path.localeCompare(other.path),
  );
  const replay = ({ undo }: { undo: boolean }) =>
    post({ type: "undo", request: { method: "creor/replay", params: { turn, undo } } });
  const canUndo = !busy && restored_count < file_count;
  const canRedo = !busy && restored_count > 0;
  return (
    <section class="changes" aria-label="Changed files">
      <div class="changes-head">
        <span class="grow">
          {heading(changes)} {allFiles.length > 0 && <Counts files={allFiles} />}
        </span>
        {allFiles.length > 1 && (
          <IconButton
            icon="diff-multiple"
            label="Open all the diffs of this turn"
            isHarmless
            onClick={() => post({ type: "showTurnDiffs", turn })}
          />
        )}
        <span class="changes-actions">
          {files.some(({ kind }) => kind !== "delete") && (
            <Button
              look="link"
              title="Go through the changes in their files"
              onClick={() => runCommand("nextChange")}
            >
              Review
            </Button>
          )}
          {files.length > 0 && (
            <Button look="link" onClick={() => post({ type: "keep", params: { turn } })}>
              Keep all
            </Button>
          )}
          {canUndo && (
            <Button look="link" onClick={() => replay({ undo: true })}>
              {undone ? "Undo the rest" : "Undo turn"}
            </Button>
          )}
          {canRedo && (
            <Button look="link" onClick={() => replay({ undo: false })}>
              Redo turn
            </Button>
          )}
        </span>
      </div>
      {allFiles.map((file) => (
        <ChangedFile
          key={file.path}
          turn={turn}
          file={file}
          isKept={!files.some(({ path }) => path === file.path)}
        />
      ))}
      {changes.taken_back.map((takenBack) => (
        <TakenBackRow key={takenBack.id} turn={turn} takenBack={takenBack} />
      ))}
      <Notes notes={changes.notes} />
    </section>
  );
}

/** Draws the page that lists what all the turns of the chat have changed together. */
export function ChatChanges({ files }: { files: FileDiff[] }) {
  const diffButton = (path: string) => (
    <IconButton
      icon="diff"
      label={`Open the diff of ${path}`}
      isHarmless
      onClick={() => post({ type: "showChatDiffs", path })}
    />
  );
  return (
    <Page title="Changed in this chat" onClose={() => post({ type: "dismiss", what: "chatChanges" })}>
      {!files.length && <p class="muted">No file differs because of this chat.</p>}
      {files.length > 0 && (
        <div class="changes">
          <div class="changes-head">
            <span class="grow">
              {plural(files.length, "file")} <Counts files={files} />
            </span>
            <Button look="link" onClick={() => post({ type: "showChatDiffs" })}>
              Open all
            </Button>
          </div>
          {files.map((file) => (
            <FileDiffView key={file.path} file={file} startOpen={false} actions={diffButton(file.path)} />
          ))}
        </div>
      )}
    </Page>
  );
}

/** Returns the request that takes a rewind back, if there is anything to take back. */
function redoOf(request: UndoRequest, report: UndoReport): UndoRequest | undefined {
  if (request.method !== "creor/rewind" || !report.done) return undefined;
  if (!request.params.conversation && !report.files.length) return undefined;
  return { method: "creor/unrewind", params: { turns: report.turns } };
}

function skippingConflicts(request: UndoRequest): UndoRequest {
  return { ...request, params: { ...request.params, skip_conflicts: true } } as UndoRequest;
}

export function UndoOutcome({ request, report }: NonNullable<PanelState["undo"]>) {
  const isComplete = report.done && !report.conflicts.length && !report.notes.length;
  const redo = redoOf(request, report);
  return (
    <Banner level={isComplete ? "info" : "warning"}>
      <p>{report.message}</p>
      {report.conflicts.map((conflict) => (
        <div class="conflict" key={conflict.path}>
          <p>
            <strong>{conflict.path}</strong> {report.done ? "was left as it is." : conflict.reason}
          </p>
          {!report.done && <Hunks hunks={conflict.hunks} />}
        </div>
      ))}
      {report.notes.map((note) => (
        <p class="undo-note">{escapeInvisible(note)}</p>
      ))}
      <div class="buttons">
        {redo && <Button onClick={() => post({ type: "undo", request: redo })}>Redo</Button>}
        {!report.done && (
          <Button onClick={() => post({ type: "undo", request: skippingConflicts(request) })}>
            Skip those files
          </Button>
        )}
        <Button
          look={report.done ? "link" : "secondary"}
          onClick={() => post({ type: "dismiss", what: "undo" })}
        >
          {report.done ? "Dismiss" : "Cancel"}
        </Button>
      </div>
    </Banner>
  );
}
