// Draws the board above the composer: the current draft, goal, todos, jobs and worktree.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { isJobRunning, type JobsState, outcomeOf, webAddressesOf } from "../src/shared/jobs";
import { type BoardState, openDraft } from "../src/shared/state";
import type { Goal, JobInfo, Todo, Worktree } from "../src/wire.generated";
import { DraftBar } from "./Draft";
import { post, sendPrompt } from "./host";
import { JobLinks } from "./JobLinks";
import { escapeInvisible } from "./text";
import { Button, Icon, IconButton } from "./widgets";

const ICONS = {
  pending: "circle-large",
  in_progress: "arrow-circle-right",
  running: "arrow-circle-right",
  completed: "pass-filled",
  cancelled: "circle-slash",
  stopped: "circle-slash",
  failed: "error",
};

interface SectionProps {
  title: string;
  /** This is shown beside the title while the section is folded. */
  preview?: string;
  /** These rows stay in view while the section is folded, in place of the preview. */
  pinned?: ComponentChildren[];
  children: ComponentChildren;
}

function Section({ title, preview, pinned = [], children }: SectionProps) {
  const [open, setOpen] = useState(false);
  const showsPreview = !open && !pinned.length;
  return (
    <>
      <button type="button" class="row" aria-expanded={open} onClick={() => setOpen(!open)}>
        <Icon name={open ? "chevron-down" : "chevron-right"} /> {title}{" "}
        {showsPreview && preview && <span class="muted stored-title">{escapeInvisible(preview)}</span>}
      </button>
      {open && <ul>{children}</ul>}
      {!open && pinned.length > 0 && <ul>{pinned}</ul>}
    </>
  );
}

function Status({ status }: { status: keyof typeof ICONS }) {
  return (
    <span class={`status ${status}`} role="img" aria-label={status.replace("_", " ")}>
      <Icon name={ICONS[status]} />
    </span>
  );
}

function Todos({ todos }: { todos: Todo[] }) {
  const done = todos.filter(({ status }) => status === "completed").length;
  const firstWith = (wanted: Todo["status"]) => todos.find(({ status }) => status === wanted);
  const next = firstWith("in_progress") ?? firstWith("pending");
  return (
    <Section title={`Todos ${done}/${todos.length}`} preview={next?.content}>
      {todos.map(({ status, content }) => (
        <li>
          <Status status={status} /> <span class="grow">{escapeInvisible(content)}</span>
        </li>
      ))}
    </Section>
  );
}

function OutputButton({ job: { id, kind } }: { job: JobInfo }) {
  if (kind === "command") {
    const showLog = () => post({ type: "showJobLog", jobId: id });
    return <IconButton icon="terminal" label={`Show ${id} in a terminal`} onClick={showLog} />;
  }
  return (
    <IconButton icon="output" label={`Show the output of ${id}`} onClick={() => sendPrompt(`/jobs ${id}`)} />
  );
}

function JobRow({ job }: { job: JobInfo }) {
  return (
    <>
      <li>
        <Status status={job.status} />
        <span class="grow stored-title" title={job.title}>
          <span class="muted">{job.id}</span> {escapeInvisible(job.title)}
        </span>
        {job.status === "failed" && <span class="job-failure">{outcomeOf(job)}</span>}
        <OutputButton job={job} />
        {isJobRunning(job) && (
          <IconButton
            icon="stop-circle"
            label={`Stop ${job.id}`}
            onClick={() => sendPrompt(`/jobs stop ${job.id}`)}
          />
        )}
      </li>
      {webAddressesOf(job).length > 0 && (
        <li class="job-actions">
          <JobLinks job={job} />
        </li>
      )}
    </>
  );
}

function Jobs({ list, newFailures }: JobsState) {
  const running = list.filter(({ status }) => status === "running");
  const counts = [];
  if (running.length || !newFailures.length) counts.push(`${running.length} running`);
  if (newFailures.length) counts.push(`${newFailures.length} failed`);
  const pinned = list.filter((job) => newFailures.includes(job.id) || webAddressesOf(job).length > 0);
  const row = (job: JobInfo) => <JobRow key={job.id} job={job} />;
  return (
    <Section title={`Jobs: ${counts.join(", ")}`} preview={running[0]?.title} pinned={pinned.map(row)}>
      {list.map(row)}
    </Section>
  );
}

function GoalLine({ text, status, used, budget, outcome }: Goal) {
  const progress = status === "active" ? `step ${used} of ${budget}` : status;
  return (
    <Section title={`Goal: ${progress}`} preview={text}>
      <li class="detail">{escapeInvisible(`${text}\n${outcome}`.trim())}</li>
      {status !== "active" && (
        <li class="buttons">
          {status !== "complete" && <Button onClick={() => sendPrompt("/goal")}>Resume</Button>}
          <Button onClick={() => sendPrompt("/goal off")}>Clear</Button>
        </li>
      )}
    </Section>
  );
}

function WorktreeLine({ name, root }: Worktree) {
  return (
    <p class="muted" title={root}>
      <Icon name="git-branch" /> In the worktree {name}
    </p>
  );
}

const isOpenJob = ({ status }: JobInfo) => status === "running" || status === "pending";

interface BoardProps extends BoardState {
  jobs: JobsState;
  isReviewing: boolean;
}

export function Board({ todos, goal, jobs, worktree, draft, isReviewing }: BoardProps) {
  const sections: ComponentChildren[] = [];
  const current = openDraft({ draft });
  if (current) sections.push(<DraftBar key="draft" draft={current} isReviewing={isReviewing} />);
  if (worktree?.name) sections.push(<WorktreeLine key="worktree" {...worktree} />);
  if (goal && goal.status !== "cleared") sections.push(<GoalLine key="goal" {...goal} />);
  if (todos?.todos.length) sections.push(<Todos key="todos" todos={todos.todos} />);
  if (jobs.list.some(isOpenJob) || jobs.newFailures.length) sections.push(<Jobs key="jobs" {...jobs} />);
  if (!sections.length) return null;
  return (
    <section class="board" aria-label="Progress">
      {sections}
    </section>
  );
}
