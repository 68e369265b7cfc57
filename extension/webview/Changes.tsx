// What a turn changed, to keep or take back, and how an undo went.
import type { State } from "../src/state";
import type { TurnChanges } from "../src/wire.generated";
import { Counts, File, Hunks } from "./Diff";
import { tell } from "./host";
import { Banner, Button, IconButton, plural } from "./parts";

export function Changes({ changes, busy }: { changes: TurnChanges; busy: boolean }) {
  const { turn, files, undone, file_count } = changes;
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
  const replay = () =>
    tell({ type: "undo", request: { method: "creor/replay", params: { turn, undo: !undone } } });
  return (
    <section class="changes" aria-label="Changed files">
      <div class="changes-head">
        <span class="grow">
          {plural(file_count, "file")} {undone ? "restored" : "changed"}{" "}
          {files.length > 0 && <Counts files={files} />}
        </span>
        {files.length > 0 && (
          <Button look="link" onClick={() => tell({ type: "keep", params: { turn } })}>
            Keep all
          </Button>
        )}
        {!busy && (
          <Button look="link" onClick={replay}>
            {undone ? "Redo turn" : "Undo turn"}
          </Button>
        )}
      </div>
      {files.map((file) => (
        <File
          key={file.path}
          file={file}
          startOpen={false}
          hunkActions={(hunk) => buttons("hunk", file.path, hunk.id)}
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
    </section>
  );
}

export function UndoOutcome({ request, report }: NonNullable<State["undo"]>) {
  const skipping = { ...request, params: { ...request.params, skip_conflicts: true } } as typeof request;
  return (
    <Banner level={report.done ? "info" : "warning"}>
      <p>{report.message}</p>
      {report.conflicts.map((conflict) => (
        <div class="conflict" key={conflict.path}>
          <p>
            <strong>{conflict.path}</strong> {report.done ? "is left as it is." : conflict.reason}
          </p>
          {!report.done && <Hunks hunks={conflict.hunks} />}
        </div>
      ))}
      {report.left_out.length > 0 && (
        <p class="muted">Left out (ignored, very large or moved in): {report.left_out.join(", ")}</p>
      )}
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
