// Draws a tool call as a tile: one row that unfolds to show the output.
import type { ComponentChildren } from "preact";
import { useContext, useLayoutEffect, useRef, useState } from "preact/hooks";
import { findJob, isJobRunning, logOf, outcomeOf } from "../src/shared/jobs";
import { isStreaming, type TimelineItem, type ToolCall } from "../src/shared/timeline";
import type { JobInfo, ToolEnd, ToolProgress } from "../src/wire.generated";
import { Aside } from "./Aside";
import { type CallStatus, statusOf, type TurnStatus } from "./callStatus";
import { CommandOnCard, JobsContext } from "./contexts";
import { Counts, FileDiffView, FileName } from "./Diff";
import { post, sendPrompt } from "./host";
import { JobLinks } from "./JobLinks";
import { Markdown } from "./Markdown";
import { Picture } from "./Pictures";
import { Plan } from "./Plan";
import { isSearch, SearchResults } from "./SearchResults";
import { escapeInvisible, plural } from "./text";
import { Button, Icon } from "./widgets";

const MAX_NAMES_WHEN_FOLDED = 3;
const MAX_SUMMARY_CHARS = 16;
const FILE_TOOLS = ["read", "write", "edit", "multiedit", "apply_patch", "notebook_edit"];
const MAX_FILES_OPEN = 3;
const IMAGE_PIXELS = 1200;
const FOLLOW_PIXELS = 20;
const TOOLS_WITH_MARKDOWN_OUTPUT = ["task", "plan", "skill"];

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
  // While a plan waits, its card shows it. If it is stopped there, nothing else does.
  if (call.start.document && turnStatus === "over") return !call.end || call.end.status === "error";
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
  const asText = (value: unknown) => (typeof value === "string" ? value : JSON.stringify(value));
  return Object.entries(start.arguments)
    .map(([name, value]) => `${name}: ${asText(value)}`)
    .join("\n");
}

/** A live output keeps scrolling to its end, until the user scrolls up in it. */
function OutputPane({ text, isLive }: { text: string; isLive: boolean }) {
  const pane = useRef<HTMLPreElement>(null);
  const isFollowing = useRef(true);
  useLayoutEffect(() => {
    if (!isLive || !isFollowing.current || !pane.current) return;
    pane.current.scrollTop = pane.current.scrollHeight;
  }, [text]);

  function onScroll(): void {
    if (!pane.current) return;
    const { scrollHeight, scrollTop, clientHeight } = pane.current;
    isFollowing.current = scrollHeight - scrollTop - clientHeight < FOLLOW_PIXELS;
  }

  return (
    <pre ref={pane} class="output" tabIndex={0} aria-label="Output" onScroll={onScroll}>
      {text}
    </pre>
  );
}

function Output({ call, turnStatus }: TileProps) {
  const { start, end } = call;
  const text = outputOf(call);
  if (start.document && end?.status !== "ok") {
    return <Plan plan={start.document} canImplement={turnStatus === "over"} />;
  }
  if (end?.status === "ok" && isSearch(start.tool)) return <SearchResults tool={start.tool} text={text} />;
  if (call.end && TOOLS_WITH_MARKDOWN_OUTPUT.includes(call.start.tool)) return <Markdown text={text} />;
  return <OutputPane text={text} isLive={call.output !== ""} />;
}

function Body({ call, turnStatus }: TileProps) {
  const { start, end } = call;
  return (
    <div class="tile-body">
      {!isEdit(call) && <Output call={call} turnStatus={turnStatus} />}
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

interface HeadingProps {
  status: CallStatus;
  title: string;
  target: string;
  isFile?: boolean;
  isOpen: boolean;
  onToggle: () => void;
  /** This ends the row, and sums up the outcome. */
  children: ComponentChildren;
}

function Heading({ status, title, target, isFile, isOpen, onToggle, children }: HeadingProps) {
  return (
    <button type="button" class="row" aria-expanded={isOpen} title={target} onClick={onToggle}>
      <span class="status" role="img" aria-label={status.label}>
        <Icon name={status.icon} spin={status.icon === "loading"} />
      </span>
      <span class="tile-title">{escapeInvisible(title)}</span>
      {isFile ? <FileName path={target} /> : <span class="target">{target}</span>}
      {children}
    </button>
  );
}

interface TileProps {
  call: ToolCall;
  turnStatus: TurnStatus;
  /** These are the items that are nested under the call. */
  children?: ComponentChildren;
}

function targetOf({ start, end }: ToolCall): string {
  return escapeInvisible(end?.target ?? start.target);
}

function isAboutOneFile({ start }: ToolCall): boolean {
  return FILE_TOOLS.includes(start.tool) && !start.target.includes(", ");
}

/** Draws a call that the model is still writing, with the end of its text. */
export function ProgressTile({ tool, target, text, line_count }: ToolProgress) {
  const [isOpen, setOpen] = useState(true);
  return (
    <div class="tile running writing">
      <Heading
        status={{ icon: "loading", tone: "running", label: "being written" }}
        title={FILE_TOOLS.includes(tool) ? "Writing" : `Preparing ${tool}`}
        target={escapeInvisible(target)}
        isFile={FILE_TOOLS.includes(tool)}
        isOpen={isOpen}
        onToggle={() => setOpen(!isOpen)}
      >
        {line_count > 0 && <span class="summary muted">{plural(line_count, "line")}</span>}
      </Heading>
      {isOpen && text && (
        <div class="tile-body">
          <OutputPane text={escapeInvisible(text)} isLive />
        </div>
      )}
    </div>
  );
}

function JobActions({ job, hasLog }: { job: JobInfo; hasLog: boolean }) {
  const isRunning = isJobRunning(job);
  return (
    <div class="job-actions">
      <JobLinks job={job} />
      {(isRunning || hasLog) && (
        <Button look="link" onClick={() => post({ type: "showJobLog", jobId: job.id })}>
          Show in terminal
        </Button>
      )}
      {isRunning && (
        <Button look="link" onClick={() => sendPrompt(`/jobs stop ${job.id}`)}>
          Stop job
        </Button>
      )}
    </div>
  );
}

/** This is the tile of a background command, which goes on after its call has ended. */
function JobTile({ call, turnStatus }: TileProps) {
  const jobs = useContext(JobsContext);
  const job = findJob(jobs, call.end?.job_id);
  const log = job ? logOf(jobs, job) : "";
  const [openedByUser, setOpenedByUser] = useState<boolean>();
  const isOpen = openedByUser ?? log !== "";
  const status = statusOf(call, turnStatus, job);
  return (
    <div class={`tile job ${status.tone}`}>
      <Heading
        status={status}
        title={call.start.title}
        target={targetOf(call)}
        isOpen={isOpen}
        onToggle={() => setOpenedByUser(!isOpen)}
      >
        <span class="summary muted">{job ? outcomeOf(job) : call.end?.summary}</span>
      </Heading>
      {job && <JobActions job={job} hasLog={log !== ""} />}
      {isOpen && (
        <div class="tile-body">
          <OutputPane text={log || outputOf(call)} isLive />
        </div>
      )}
    </div>
  );
}

function CallTile({ call, turnStatus, children }: TileProps) {
  const { start, end, nested } = call;
  const [openedByUser, setOpenedByUser] = useState<boolean>();
  const commandOnCard = useContext(CommandOnCard);
  // The card shows this command, so the tile adds only what the command has printed so far.
  const isOnCard = !end && start.target === commandOnCard;
  if (isOnCard && !call.output) return null;

  const isOpen = openedByUser ?? opensByItself(call, turnStatus);
  const status = statusOf(call, turnStatus);
  const target = isOnCard ? "" : targetOf(call);
  const hasLongRefusal = end?.status === "denied" && end.summary.length > MAX_SUMMARY_CHARS;
  return (
    <div class={`tile ${status.tone}`}>
      <Heading
        status={status}
        title={start.title}
        target={target}
        isFile={isAboutOneFile(call)}
        isOpen={isOpen}
        onToggle={() => setOpenedByUser(!isOpen)}
      >
        {end && isEdit(call) ? (
          <Counts files={end.files} />
        ) : (
          !hasLongRefusal && <span class="summary muted">{end?.summary}</span>
        )}
      </Heading>
      {hasLongRefusal && <p class="muted left-out">{escapeInvisible(end.summary)}</p>}
      {isOpen && nested.length > 0 && (
        <div class="nested" role="group" aria-label={target}>
          {typeof start.arguments.prompt === "string" && (
            <Aside icon="comment" title="Task" text={start.arguments.prompt} />
          )}
          {children}
        </div>
      )}
      {isOpen && hasBody(call) && <Body call={call} turnStatus={turnStatus} />}
      {end && <UndoWarning end={end} isOpen={isOpen} />}
    </div>
  );
}

export function Tile(props: TileProps) {
  return props.call.end?.job_id ? <JobTile {...props} /> : <CallTile {...props} />;
}
