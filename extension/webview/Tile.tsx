// Draws a tool call as a tile: one row that unfolds to show the output.
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { isStreaming, type TimelineItem, type ToolCall } from "../src/shared/timeline";
import type { ToolEnd } from "../src/wire.generated";
import { Aside } from "./Aside";
import { Counts, FileDiffView } from "./Diff";
import { Markdown } from "./Markdown";
import { Picture } from "./Pictures";
import { escapeInvisible } from "./text";
import { Icon } from "./widgets";

/** A turn is "waiting" while an approval needs the user's answer. */
export type TurnStatus = "working" | "waiting" | "over";

const MAX_NAMES_WHEN_FOLDED = 3;
const MAX_FILES_OPEN = 3;
const IMAGE_PIXELS = 1200;
const TOOLS_WITH_MARKDOWN_OUTPUT = ["task", "plan", "skill"];

function statusOf({ end }: ToolCall, turnStatus: TurnStatus): { icon: string; tone: string; label: string } {
  if (!end && turnStatus === "over") {
    return { icon: "debug-disconnect", tone: "denied", label: "interrupted" };
  }
  if (!end && turnStatus === "waiting") return { icon: "bell", tone: "denied", label: "waiting" };
  if (!end) return { icon: "loading", tone: "running", label: "running" };
  if (end.status === "denied") return { icon: "circle-slash", tone: "denied", label: "not run" };
  if (end.status === "error" || end.exit_code) return { icon: "close", tone: "failed", label: "failed" };
  return { icon: "check", tone: "ok", label: "done" };
}

function isUnfinished(item: TimelineItem): boolean {
  return item.kind === "call" ? !item.end : isStreaming(item);
}

function hasWorkingChildren({ start, end, nested }: ToolCall): boolean {
  if (!nested.length) return false;
  if (!end || start.arguments.background) return true;
  return nested.some(isUnfinished);
}

function opensByItself(call: ToolCall, turnStatus: TurnStatus): boolean {
  if (call.output || call.end?.images.length) return true;
  return turnStatus !== "over" && hasWorkingChildren(call);
}

/** An edit shows its diff in place of its output. A command has an exit code, and is never an edit. */
function isEdit({ end, nested }: ToolCall): boolean {
  if (!end || nested.length) return false;
  const isCommand = end.exit_code !== null;
  if (isCommand || end.status !== "ok") return false;
  return end.files.length > 0;
}

/** A call with nested items needs no body, unless it has failed. */
function hasBody({ end, nested }: ToolCall): boolean {
  if (!nested.length) return true;
  return end !== undefined && end.status !== "ok";
}

/** Until a call prints something, its arguments are shown. */
function outputOf({ start, end, output }: ToolCall): string {
  if (end) return end.output;
  if (output) return output;
  return JSON.stringify(start.arguments, null, 2);
}

function Output({ call }: { call: ToolCall }) {
  const text = outputOf(call);
  const pane = useRef<HTMLPreElement>(null);
  useLayoutEffect(() => {
    if (call.output && pane.current) pane.current.scrollTop = pane.current.scrollHeight;
  }, [text]);
  if (call.end && TOOLS_WITH_MARKDOWN_OUTPUT.includes(call.start.tool)) return <Markdown text={text} />;
  return (
    <pre ref={pane} class="output" tabIndex={0} aria-label="Output">
      {text}
    </pre>
  );
}

function Body({ call }: { call: ToolCall }) {
  const { start, end } = call;
  return (
    <div class="tile-body">
      {!isEdit(call) && <Output call={call} />}
      {end?.images.map(({ base64 }) => (
        <Picture base64={base64} label={`An image from ${start.title}`} pixels={IMAGE_PIXELS} />
      ))}
      {end?.files.map((file) => (
        <FileDiffView key={file.path} file={file} startOpen={end.files.length <= MAX_FILES_OPEN} />
      ))}
    </div>
  );
}

/** This shows on a folded tile too, since it may be the only sign of a loss. */
function UndoWarning({ end: { left_out: names }, isOpen }: { end: ToolEnd; isOpen: boolean }) {
  if (!names.length) return null;
  const shown = isOpen ? names : names.slice(0, MAX_NAMES_WHEN_FOLDED);
  return (
    <p class="muted left-out">
      <Icon name="warning" /> Undo cannot restore {escapeInvisible(shown.join(", "))}
      {shown.length < names.length ? " and more." : "."}
    </p>
  );
}

interface TileProps {
  call: ToolCall;
  turnStatus: TurnStatus;
  /** These are the items that are nested under the call. */
  children?: ComponentChildren;
}

export function Tile({ call, turnStatus, children }: TileProps) {
  const { start, end, nested } = call;
  const [openedByUser, setOpenedByUser] = useState<boolean>();
  const isOpen = openedByUser ?? opensByItself(call, turnStatus);
  const { icon, tone, label } = statusOf(call, turnStatus);
  const target = escapeInvisible(end?.target ?? start.target);
  return (
    <div class={`tile ${tone}`}>
      <button
        type="button"
        class="row"
        aria-expanded={isOpen}
        title={target}
        onClick={() => setOpenedByUser(!isOpen)}
      >
        <span class="status" role="img" aria-label={label}>
          <Icon name={icon} spin={icon === "loading"} />
        </span>
        <span class="tile-title">{escapeInvisible(start.title)}</span>
        <span class="target">{target}</span>
        {end && isEdit(call) ? (
          <Counts files={end.files} />
        ) : (
          <span class="summary muted">{end?.summary}</span>
        )}
      </button>
      {isOpen && nested.length > 0 && (
        <div class="nested" role="group" aria-label={target}>
          {typeof start.arguments.prompt === "string" && (
            <Aside icon="comment" title="Task" text={start.arguments.prompt} />
          )}
          {children}
        </div>
      )}
      {isOpen && hasBody(call) && <Body call={call} />}
      {end && <UndoWarning end={end} isOpen={isOpen} />}
    </div>
  );
}
