// What language servers say of a change: on its card before it lands, and in the timeline after.
import { useState } from "preact/hooks";
import type { Check, Diagnostics, Problem } from "../src/wire.generated";
import { tell } from "./host";
import { Icon, visible } from "./parts";

const ICONS = { checking: "loading", problems: "error", clean: "pass", unchecked: "question" };
const TONES = { checking: "running", problems: "failed", clean: "ok", unchecked: "denied" };

/** A proposal's lines are not in the file yet, so only a landed problem is a link. */
function Problems({ check, landed }: { check: Check; landed: boolean }) {
  const more = check.count - check.problems.length;
  const place = ({ path, line, column }: Problem) =>
    landed ? (
      <button type="button" class="link" onClick={() => tell({ type: "showPlace", path, line, column })}>
        {visible(`${path}:${line}`)}
      </button>
    ) : (
      <span class="muted">{visible(`${path}:${line}`)}</span>
    );
  return (
    <ul class="problems">
      {check.problems.map((problem) => (
        <li>
          {place(problem)} {visible(problem.message)}
        </li>
      ))}
      {more > 0 && <li class="muted">and {more} more</li>}
      {landed && check.unchecked.map((gap) => <li class="muted">Not checked: {visible(gap)}</li>)}
    </ul>
  );
}

export function CheckResult({ check }: { check: Check }) {
  const first = check.problems[0]?.message.split("\n")[0];
  // The list below has the message.
  const short = first ? check.summary.replace(`: ${first}`, ":").replace(":;", ";") : check.summary;
  const summary = visible(short.replace(/^./, (first) => first.toUpperCase()));
  return (
    <div class={`check ${check.state}`} role="status">
      <p>
        <Icon name={ICONS[check.state]} spin={check.state === "checking"} /> <span>{summary}</span>
      </p>
      {check.count > 0 && <Problems check={check} landed={false} />}
    </div>
  );
}

export function DiagnosticsTile({ target, check }: Diagnostics) {
  const [open, setOpen] = useState(check.count > 0);
  return (
    <div class={`tile ${TONES[check.state]}`}>
      <button type="button" class="row" aria-expanded={open} title={target} onClick={() => setOpen(!open)}>
        <span class="status" role="img" aria-label={check.state}>
          <Icon name={ICONS[check.state]} />
        </span>
        <span class="tile-title">Diagnostics</span>
        <span class="target">{visible(target)}</span>
        <span class="summary muted">
          {check.count || (check.state === "clean" ? check.summary : "not checked")}
        </span>
      </button>
      {open && <Problems check={check} landed />}
    </div>
  );
}
