// Lays the drafts of one `/try` side by side: their files, problems, tests and cost.
import type { ComponentChildren } from "preact";
import type { Attempt } from "../src/wire.generated";
import { describeOutcome, TONE_ICONS, toneOf } from "./Draft";
import { post, sendPrompt } from "./host";
import { escapeInvisible, plural } from "./text";
import { Button, Icon } from "./widgets";

function Files({ state, summary }: Attempt) {
  if (state === "working") return <Icon name="loading" spin />;
  if (!summary) return <>–</>;
  return (
    <span title={summary.files.map(({ path }) => path).join("\n")}>
      {plural(summary.file_count, "file")}{" "}
      <span class="muted">
        +{summary.added} −{summary.removed}
      </span>
    </span>
  );
}

function Problems({ check }: Attempt) {
  if (!check) return <>–</>;
  const isUnchecked = check.state === "unchecked";
  return (
    <span class={check.count ? "tone-failed" : undefined} title={check.summary}>
      {isUnchecked ? "not checked" : `${check.count} new`}
    </span>
  );
}

function Tests({ summary }: Attempt) {
  if (!summary) return <>–</>;
  if (!summary.commands.length) return <>none ran</>;
  return (
    <>
      {summary.commands.map((run) => (
        <div class={`tone-${toneOf(run)}`} title={run.command}>
          <Icon name={TONE_ICONS[toneOf(run)]} /> {describeOutcome(run)}
        </div>
      ))}
    </>
  );
}

function Cost({ state, cost, tokens }: Attempt) {
  if (state === "working" || (!tokens && !cost)) return <>–</>;
  return <>{cost === null ? plural(tokens, "token") : `$${cost.toFixed(2)}`}</>;
}

function Actions({ state, draft, session }: Attempt) {
  if (state === "working" || !draft) return null;
  return (
    <>
      <Button look="link" onClick={() => sendPrompt(`/drafts review ${draft}`)}>
        Review
      </Button>
      <Button
        look="link"
        title="Go on in its own chat"
        onClick={() => post({ type: "openChat", id: session })}
      >
        Open
      </Button>
      <Button look="link" onClick={() => post({ type: "discardDraft", id: draft })}>
        Discard
      </Button>
    </>
  );
}

const ROWS: [string, (attempt: Attempt) => ComponentChildren][] = [
  ["Files", Files],
  ["Problems", Problems],
  ["Tests", Tests],
  ["Cost", Cost],
  ["", Actions],
];

export function AttemptsTable({ attempts }: { attempts: Attempt[] }) {
  return (
    <section class="attempts" aria-label="Attempts">
      <table>
        <tr>
          <td />
          {attempts.map(({ model }, index) => (
            <th scope="col" title={model ?? undefined}>
              Try {index + 1}
              <div class="muted">{escapeInvisible(model?.split("/").at(-1) ?? "")}</div>
            </th>
          ))}
        </tr>
        {ROWS.map(([title, draw]) => (
          <tr>
            <th scope="row">{title}</th>
            {attempts.map((attempt) => (
              <td>{draw(attempt)}</td>
            ))}
          </tr>
        ))}
      </table>
      {attempts.map(({ state, reply }, index) => {
        const hasGoneWrong = state === "failed" || state === "stopped";
        if (!reply && !hasGoneWrong) return null;
        return (
          <p class="muted">
            <strong>
              Try {index + 1}
              {hasGoneWrong && ` ${state}`}
            </strong>{" "}
            {escapeInvisible(reply)}
          </p>
        );
      })}
    </section>
  );
}
