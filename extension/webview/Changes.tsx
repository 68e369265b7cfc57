// What a turn changed, to keep or take back, and how an undo went.
import type { State } from "../src/state";
import type { TakenBack, TurnChanges } from "../src/wire.generated";
import { Counts, File, Hunks } from "./Diff";
import { tell } from "./host";
import { Banner, Button, IconButton, plural, visible } from "./parts";

function heading({ undone, file_count, restored_count }: TurnChanges): string {
  if (!file_count) return undone ? "Nothing could be restored" : "Changes beyond undo";
  if (restored_count === file_count) return `${plural(file_count, "file")} restored`;
  if (undone || restored_count) return `${restored_count} of ${plural(file_count, "file")} restored`;
  return `${plural(file_count, "file")} changed`;
}

function Notes({ notes }: { notes: string[] }) {
  return (
    <>
      {notes.map((note) => (
        <p class="muted left-out">{visible(note)}</p>
      ))}
    </>
  );
}

function TakenBackRow({ turn, takenBack: { id, path } }: { turn: string; takenBack: TakenBack }) {
  return (
    <div class="file taken-back">
      <span class="file-name muted" title={path}>
        Undone in {visible(path)}
      </span>
      <IconButton
        icon="redo"
        label={`Redo ${path}`}
        onClick={() => tell({ type: "putBack", params: { turn, id } })}
      />
    </div>
  );
}

export function Changes({ changes, busy }: { changes: TurnChanges; busy: boolean }) {
  const { turn, files, undone, file_count, restored_count } = changes;
  const buttons = (what: string, path: string, hunk_id?: string) => (
    <>
      <IconButton
        icon="check"
        label={`Keep ${what}`}
        onClick={() => tell({ type: "keep", params: { turn, path, hunk_id } })}
      />
      <IconButton
        icon="discard"
        label={`Undo ${what}`}
        onClick={() => tell({ type: "takeBack", params: { turn, path, hunk_id } })}
      />
    </>
  );
  const replay = (undo: boolean) =>
    tell({ type: "undo", request: { method: "creor/replay", params: { turn, undo } } });
  return (
    <section class="changes" aria-label="Changed files">
      <div class="changes-head">
        <span class="grow">
          {heading(changes)} {files.length > 0 && <Counts files={files} />}
        </span>
        <span class="changes-actions">
          {files.length > 0 && (
            <Button look="link" onClick={() => tell({ type: "keep", params: { turn } })}>
              Keep all
            </Button>
          )}
          {!busy && restored_count < file_count && (
            <Button look="link" onClick={() => replay(true)}>
              {undone ? "Undo the rest" : "Undo turn"}
            </Button>
          )}
          {!busy && restored_count > 0 && (
            <Button look="link" onClick={() => replay(false)}>
              Redo turn
            </Button>
          )}
        </span>
      </div>
      {files.map((file) => (
        <File
          key={file.path}
          file={file}
          startOpen={false}
          hunkActions={(hunk) => buttons("hunk", file.path, hunk.id)}
          showsHunkActions={file.hunks.length > 1}
          actions={
            <>
              <IconButton
                icon="diff"
                label={`Open the diff of ${file.path}`}
                onClick={() =>
                  tell({ type: "showChange", turn, path: file.path, exists: file.kind !== "delete" })
                }
              />
              {buttons(file.path, file.path)}
            </>
          }
        />
      ))}
      {changes.taken_back.map((takenBack) => (
        <TakenBackRow key={takenBack.id} turn={turn} takenBack={takenBack} />
      ))}
      <Notes notes={changes.notes} />
    </section>
  );
}

export function UndoOutcome({ request, report }: NonNullable<State["undo"]>) {
  const skipping = { ...request, params: { ...request.params, skip_conflicts: true } } as typeof request;
  const isComplete = report.done && !report.conflicts.length && !report.notes.length;
  return (
    <Banner level={isComplete ? "info" : "warning"}>
      <p>{report.message}</p>
      {report.conflicts.map((conflict) => (
        <div class="conflict" key={conflict.path}>
          <p>
            <strong>{conflict.path}</strong> {report.done ? "is left as it is." : conflict.reason}
          </p>
          {!report.done && <Hunks hunks={conflict.hunks} />}
        </div>
      ))}
      {report.notes.map((note) => (
        <p class="undo-note">{visible(note)}</p>
      ))}
      <div class="buttons">
        {!report.done && (
          <Button onClick={() => tell({ type: "undo", request: skipping })}>Skip those files</Button>
        )}
        <Button
          look={report.done ? "link" : "secondary"}
          onClick={() => tell({ type: "dismiss", what: "undo" })}
        >
          {report.done ? "Dismiss" : "Cancel"}
        </Button>
      </div>
    </Banner>
  );
}
