import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Call, Item } from "../src/timeline";
import { Counts, File } from "./Diff";
import { Markdown } from "./Markdown";
import { Icon, visible } from "./parts";
import { Picture } from "./Pictures";

export type Activity = "working" | "waiting" | "over";

function look({ end }: Call, activity: Activity): { icon: string; tone: string; label: string } {
  if (!end && activity === "over") return { icon: "debug-disconnect", tone: "denied", label: "interrupted" };
  if (!end && activity === "waiting") return { icon: "bell", tone: "denied", label: "waiting" };
  if (!end) return { icon: "loading", tone: "running", label: "running" };
  if (end.status === "denied") return { icon: "circle-slash", tone: "denied", label: "not run" };
  if (end.status === "error" || end.exit_code) return { icon: "close", tone: "failed", label: "failed" };
  return { icon: "check", tone: "ok", label: "done" };
}

const NAMES_ON_A_FOLDED_TILE = 3;
const IN_MARKDOWN = ["task", "plan", "skill"];

const isBusy = (items: Item[]): boolean =>
  items.some((item) => (item.kind === "call" ? !item.end : "streaming" in item && item.streaming));

/** Its children are the items that are nested under it. */
export function Tile({
  call,
  activity,
  children,
}: {
  call: Call;
  activity: Activity;
  children?: ComponentChildren;
}) {
  const { start, end, output, nested } = call;
  const [chosen, setChosen] = useState<boolean>();
  const isLive =
    activity !== "over" && nested.length > 0 && (!end || isBusy(nested) || !!start.arguments.background);
  const open = chosen ?? (output !== "" || isLive || !!end?.images.length);
  const { icon, tone, label } = look(call, activity);
  const target = visible(end?.target ?? start.target);
  const isEdit = end?.exit_code === null && end.status === "ok" && end.files.length > 0 && !nested.length;
  const text = end ? end.output : output || JSON.stringify(start.arguments, null, 2);
  const isProse = end && IN_MARKDOWN.includes(start.tool);
  const showsText = !isEdit && (!nested.length || (end && end.status !== "ok"));

  const pane = useRef<HTMLPreElement>(null);
  useLayoutEffect(() => {
    if (output && pane.current) pane.current.scrollTop = pane.current.scrollHeight;
  }, [text, open]);

  return (
    <div class={`tile ${tone}`}>
      <button type="button" class="row" aria-expanded={open} title={target} onClick={() => setChosen(!open)}>
        <span class="status" role="img" aria-label={label}>
          <Icon name={icon} spin={icon === "loading"} />
        </span>
        <span class="tile-title">{visible(start.title)}</span>
        <span class="target">{target}</span>
        {isEdit ? <Counts files={end.files} /> : <span class="summary muted">{end?.summary}</span>}
      </button>
      {open && nested.length > 0 && (
        <div class="nested" role="group" aria-label={target}>
          {typeof start.arguments.prompt === "string" && (
            <Aside icon="comment" title="Task" text={start.arguments.prompt} />
          )}
          {children}
        </div>
      )}
      {open && (showsText || !nested.length) && (
        <div class="tile-body">
          {showsText && isProse && <Markdown text={text} />}
          {showsText && !isProse && (
            <pre ref={pane} class="output" tabIndex={0} aria-label="Output">
              {text}
            </pre>
          )}
          {end?.images.map(({ base64 }) => (
            <Picture base64={base64} label={`An image from ${start.title}`} pixels={1200} />
          ))}
          {end?.files.map((file) => (
            <File key={file.path} file={file} startOpen={end.files.length <= 3} />
          ))}
        </div>
      )}
      {!!end?.left_out.length && <BeyondUndo names={end.left_out} isOpen={open} />}
    </div>
  );
}

/** This shows on a folded tile too, since it may be the only sign of a loss. */
function BeyondUndo({ names, isOpen }: { names: string[]; isOpen: boolean }) {
  const shown = isOpen ? names : names.slice(0, NAMES_ON_A_FOLDED_TILE);
  return (
    <p class="muted left-out">
      <Icon name="warning" /> Undo cannot restore {visible(shown.join(", "))}
      {shown.length < names.length ? " and more." : "."}
    </p>
  );
}

/** A long text that is no part of the answer, folded to one line. */
export function Aside(props: { icon: string; title: string; text: string; isLive?: boolean }) {
  const [open, setOpen] = useState(false);
  const text = props.text.trim();
  const glimpse = props.isLive ? text.slice(text.lastIndexOf("\n") + 1) : text;
  return (
    <div class="aside muted">
      <button type="button" class="row" aria-expanded={open} onClick={() => setOpen(!open)}>
        <Icon name={props.icon} /> {props.title}
        {!open && <span class="glimpse">{glimpse.slice(0, 200).replaceAll("*", "")}</span>}
      </button>
      {open && <p class="tile-body detail">{text}</p>}
    </div>
  );
}
