// Draws the diff of a file inside the panel.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { FileDiff, Hunk } from "../src/wire.generated";
import { describeMove, escapeInvisible, splitPath } from "./text";
import { Icon } from "./widgets";

const MAX_HUNKS = 50;

/** Context lines that are all blank say nothing, so they are left out. */
function unlessBlank(lines: string[]): string[] {
  return lines.join("").trim() ? lines : [];
}

function hasLines({ added, removed, lines_cut }: Hunk): boolean {
  return added.length + removed.length + lines_cut > 0;
}

/** Returns the remarks that follow the name of a file, such as "new". */
function tagOf({ kind, note }: FileDiff): string {
  const kindTags = { create: "new", delete: "deleted", move: "", modify: "" };
  return [kindTags[kind], note].filter((tag) => tag !== "").join(", ");
}

/** The name leads and is cut last. Its folder is dim, and takes only the room that is left. */
export function FileName({ path, tag }: { path: string; tag?: string }) {
  const { folder, name } = splitPath(path);
  return (
    <>
      <span class="file-name">{escapeInvisible(name)}</span>
      <span class="muted folder">{escapeInvisible(folder)}</span>
      {tag && <span class="muted tag">{escapeInvisible(tag)}</span>}
    </>
  );
}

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
        {escapeInvisible(text)}
      </div>
    ));
  const withLines = hunks.filter(hasLines);
  return (
    <>
      {withLines.slice(0, MAX_HUNKS).map((hunk) => (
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
      {withLines.length > MAX_HUNKS && (
        <div class="hunk-head">… {withLines.length - MAX_HUNKS} more hunks</div>
      )}
    </>
  );
}

interface FileDiffViewProps {
  file: FileDiff;
  startOpen: boolean;
  actions?: ComponentChildren;
  hunkActions?: (hunk: Hunk) => ComponentChildren;
  showsHunkActions?: boolean;
  /** This is shown between the file's row and its hunks. */
  notice?: ComponentChildren;
}

export function FileDiffView({
  file,
  startOpen,
  actions,
  hunkActions,
  showsHunkActions,
  notice,
}: FileDiffViewProps) {
  const [open, setOpen] = useState(startOpen);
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
          <FileName path={file.path} tag={tagOf(file)} />
          <Counts files={[file]} />
        </button>
        {actions}
      </div>
      {file.moved_from && (
        <p class="muted moved-from">{escapeInvisible(describeMove(file.moved_from, file.path))}</p>
      )}
      {notice}
      {open && <Hunks hunks={file.hunks} actions={showsHunkActions ? hunkActions : undefined} />}
    </div>
  );
}
