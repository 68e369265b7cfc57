// Shows what language servers say about a change: on its card before it is applied, and in the
// timeline afterwards.
import { useState } from "preact/hooks";
import type { Approval, Check, Diagnostics, Problem } from "../src/wire.generated";
import { post } from "./host";
import { escapeInvisible } from "./text";
import { Button, Icon } from "./widgets";

const ICONS = { checking: "loading", problems: "error", clean: "pass", unchecked: "question" };
const TONES = { checking: "running", problems: "failed", clean: "ok", unchecked: "denied" };

interface ProblemsProps {
  check: Check;
  /** If the change has not been applied yet, this is its approval. */
  approval?: Approval;
}

/** The lines of a proposal are not in the file yet, so a problem in one leads to its diff. */
function openProblem({ path, line, column }: Problem, approval?: Approval): void {
  if (approval?.review.some(({ diff }) => diff.path === path)) {
    post({ type: "showProposal", approvalId: approval.id, path, line });
  } else {
    post({ type: "showPlace", path, line, column });
  }
}

/** Servers put code between backticks. Nothing else in a message is markup. */
function Message({ text }: { text: string }) {
  const parts = escapeInvisible(text).split(/`([^`\n]+)`/);
  return (
    <span class="check-message">{parts.map((part, index) => (index % 2 ? <code>{part}</code> : part))}</span>
  );
}

function Problems({ check, approval }: ProblemsProps) {
  const unlistedCount = check.count - check.problems.length;
  return (
    <ul class="problems">
      {check.problems.map((problem) => (
        <li>
          <button type="button" class="link harmless" onClick={() => openProblem(problem, approval)}>
            {escapeInvisible(`${problem.path}:${problem.line}`)}
          </button>{" "}
          <Message text={problem.message} />
        </li>
      ))}
      {unlistedCount > 0 && <li class="muted">and {unlistedCount} more</li>}
      {!approval &&
        check.unchecked.map((gap) => (
          <li class="muted">
            Not checked: <Message text={gap} />
          </li>
        ))}
      {!approval &&
        check.skipped_linters.map((note) => (
          <li class="muted">
            <Message text={note} />
          </li>
        ))}
    </ul>
  );
}

/** Each button types a command into the user's terminal, where it runs once they press Enter. */
function InstallButtons({ check }: { check: Check }) {
  if (!check.installers.length) return null;
  return (
    <div class="installers">
      {check.installers.map(({ server, command }) => (
        <Button
          title={`Type this into a terminal: ${command}`}
          onClick={() => post({ type: "useCode", action: "terminal", code: command, language: "sh" })}
        >
          Install {server}…
        </Button>
      ))}
    </div>
  );
}

/** Removes the first problem's message from the summary, since the list below it has that message. */
function headline({ summary, problems }: Check): string {
  const firstMessage = problems[0]?.message.split("\n")[0];
  const short = firstMessage ? summary.replace(`: ${firstMessage}`, ":").replace(":;", ";") : summary;
  return short.charAt(0).toUpperCase() + short.slice(1);
}

function shortResult({ count, state, summary }: Check): string {
  if (count) return String(count);
  return state === "clean" ? summary.replace(/;.*/s, "") : "not checked";
}

export function CheckResult({ check, approval }: ProblemsProps) {
  return (
    <div class={`check ${check.state}`} role="status">
      <p>
        <Icon name={ICONS[check.state]} spin={check.state === "checking"} />{" "}
        <Message text={headline(check)} />
      </p>
      {check.count > 0 && <Problems check={check} approval={approval} />}
      <InstallButtons check={check} />
    </div>
  );
}

export function DiagnosticsTile({ target, check }: Diagnostics) {
  const [open, setOpen] = useState(check.count > 0 || check.installers.length > 0);
  return (
    <div class={`tile ${TONES[check.state]}`}>
      <button type="button" class="row" aria-expanded={open} title={target} onClick={() => setOpen(!open)}>
        <span class="status" role="img" aria-label={check.state}>
          <Icon name={ICONS[check.state]} />
        </span>
        <span class="tile-title">Diagnostics</span>
        <span class="target">{escapeInvisible(target)}</span>
        <span class="summary muted">{shortResult(check)}</span>
      </button>
      {open && <Problems check={check} />}
      {open && <InstallButtons check={check} />}
    </div>
  );
}
