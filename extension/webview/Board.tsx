// Draws the board above the composer: the current goal, todos, jobs and worktree.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { type BoardState, isJobRunning } from "../src/shared/state";
import type { Goal, JobInfo, Todo, Worktree } from "../src/wire.generated";
import { sendPrompt } from "./host";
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
  children: ComponentChildren;
}

function Section({ title, preview, children }: SectionProps) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <button type="button" class="row" aria-expanded={open} onClick={() => setOpen(!open)}>
        <Icon name={open ? "chevron-down" : "chevron-right"} /> {title}{" "}
        {!open && preview && <span class="muted stored-title">{escapeInvisible(preview)}</span>}
      </button>
      {open && <ul>{children}</ul>}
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

function Jobs({ jobs }: { jobs: JobInfo[] }) {
  const running = jobs.filter(({ status }) => status === "running");
  return (
    <Section title={`Jobs: ${running.length} running`} preview={running[0]?.title}>
      {jobs.map((job) => (
        <li key={job.id}>
          <Status status={job.status} />
          <span class="grow stored-title" title={job.title}>
            <span class="muted">{job.id}</span> {escapeInvisible(job.title)}
          </span>
          <IconButton
            icon="output"
            label={`Show the output of ${job.id}`}
            onClick={() => sendPrompt(`/jobs ${job.id}`)}
          />
          {isJobRunning(job) && (
            <IconButton
              icon="stop-circle"
              label={`Stop ${job.id}`}
              onClick={() => sendPrompt(`/jobs stop ${job.id}`)}
            />
          )}
        </li>
      ))}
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

export function Board({ todos, goal, jobs, worktree }: BoardState) {
  const sections: ComponentChildren[] = [];
  if (worktree?.name) sections.push(<WorktreeLine key="worktree" {...worktree} />);
  if (goal && goal.status !== "cleared") sections.push(<GoalLine key="goal" {...goal} />);
  if (todos?.todos.length) sections.push(<Todos key="todos" todos={todos.todos} />);
  if (jobs?.jobs.some(isOpenJob)) sections.push(<Jobs key="jobs" jobs={jobs.jobs} />);
  if (!sections.length) return null;
  return (
    <section class="board" aria-label="Progress">
      {sections}
    </section>
  );
}
