import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { FileDiff, Hunk } from "../src/wire.generated";
import { Icon, visible } from "./parts";

const SHOWN_HUNKS = 50;
const unlessBlank = (lines: string[]) => (lines.join("").trim() ? lines : []);

export function Counts({ files }: { files: FileDiff[] }) {
  const total = (side: "added" | "removed") => files.reduce((sum, file) => sum + file[side], 0);
  return (
    <span class="counts">
      <span class="added">+{total("added")}</span> <span class="removed">−{total("removed")}</span>
    </span>
  );
}

interface HunksProps {
  hunks: Hunk[];
  actions?: (hunk: Hunk) => ComponentChildren;
}

export function Hunks({ hunks, actions }: HunksProps) {
  const lines = (texts: string[], kind: string, sign: string) =>
    texts.map((text) => (
      <div class={`line ${kind}`}>
        <span class="sign">{sign}</span>
        {visible(text)}
      </div>
    ));
  const withLines = hunks.filter((hunk) => hunk.added.length || hunk.removed.length || hunk.lines_cut);
  return (
    <>
      {withLines.slice(0, SHOWN_HUNKS).map((hunk) => (
        <div class="hunk" key={hunk.id}>
          <div class="hunk-head">
            <span>Line {hunk.new_start}</span>
            {actions?.(hunk)}
          </div>
          <div class="hunk-lines">
            <div>
              {lines(unlessBlank(hunk.above), "same", " ")}
              {lines(hunk.removed, "out", "−")}
              {lines(hunk.added, "in", "+")}
              {lines(unlessBlank(hunk.below), "same", " ")}
              {hunk.lines_cut > 0 && <div class="line same">… {hunk.lines_cut} more lines</div>}
            </div>
          </div>
        </div>
      ))}
      {withLines.length > SHOWN_HUNKS && (
        <div class="hunk-head">… {withLines.length - SHOWN_HUNKS} more hunks</div>
      )}
    </>
  );
}

interface FileProps {
  file: FileDiff;
  startOpen: boolean;
  actions?: ComponentChildren;
  hunkActions?: (hunk: Hunk) => ComponentChildren;
  /** Whether `hunkActions` are shown. By default they are for a modified file with several hunks. */
  showsHunkActions?: boolean;
  /** This is shown between the file's row and its hunks. */
  notice?: ComponentChildren;
}

export function File({ file, startOpen, actions, hunkActions, showsHunkActions, notice }: FileProps) {
  const hasHunkActions = showsHunkActions ?? (file.hunks.length > 1 && file.kind === "modify");
  const [open, setOpen] = useState(startOpen);
  const tag = { create: "new", delete: "deleted", move: `from ${file.moved_from}`, modify: "" }[file.kind];
  return (
    <div class="file">
      <div class="file-head">
        <button
          type="button"
          class="row"
          aria-expanded={open}
          title={file.path}
          onClick={() => setOpen(!open)}
        >
          <Icon name={open ? "chevron-down" : "chevron-right"} />
          <span class="file-name">{visible(file.path)}</span>
          {(tag || file.note) && (
            <span class="muted tag">{visible([tag, file.note].filter(Boolean).join(", "))}</span>
          )}
          <Counts files={[file]} />
        </button>
        {actions}
      </div>
      {notice}
      {open && <Hunks hunks={file.hunks} actions={hasHunkActions ? hunkActions : undefined} />}
    </div>
  );
}
