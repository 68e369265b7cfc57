import { useState } from "preact/hooks";
import type { Turn } from "../src/state";
import type { Approval } from "../src/wire.generated";
import { Card } from "./Card";
import { Changes } from "./Changes";
import { DiagnosticsTile } from "./Checks";
import { tell } from "./host";
import { Markdown } from "./Markdown";
import { Banner, Button, Icon, IconButton } from "./parts";
import { type Activity, Tile } from "./Tile";

const REWINDS = [
  { label: "Files and chat", files: true, conversation: true },
  { label: "Files only", files: true, conversation: false },
  { label: "Chat only", files: false, conversation: true },
];
const ENDINGS = {
  cancelled: "Stopped.",
  stopped: "Stopped.",
  max_turns: "Paused at the limit of steps for one turn.",
  done: "",
  error: "",
};

function Prompt({ turn: { id, prompt, attached }, busy }: { turn: Turn; busy: boolean }) {
  const [choosing, setChoosing] = useState(false);
  return (
    <div class="prompt">
      <div class="prompt-row">
        <p class="grow">{prompt}</p>
        {id && !busy && (
          <IconButton
            icon="history"
            label="Rewind to before this message"
            onClick={() => setChoosing(!choosing)}
          />
        )}
      </div>
      {attached && (
        <span class="muted attached">
          <Icon name="file" /> {attached}
        </span>
      )}
      {id && choosing && !busy && (
        <div class="buttons" role="group" aria-label="What to rewind">
          {REWINDS.map(({ label, ...what }) => (
            <Button
              onClick={() => {
                setChoosing(false);
                tell({ type: "undo", request: { method: "creor/rewind", params: { turn: id, ...what } } });
              }}
            >
              {label}
            </Button>
          ))}
        </div>
      )}
    </div>
  );
}

function Ending({ turn, isLast }: { turn: Turn; isLast: boolean }) {
  const error = turn.end?.error;
  if (!error) {
    const text = turn.end ? ENDINGS[turn.end.reason] : "Interrupted.";
    return text ? <p class="muted ending">{text}</p> : null;
  }
  return (
    <Banner level="error">
      <p>{error.message}</p>
      {isLast && (
        <div class="buttons">
          {error.fix === "model" && (
            <Button look="primary" onClick={() => tell({ type: "run", command: "chooseModel" })}>
              Choose model
            </Button>
          )}
          <Button
            onClick={() =>
              tell({
                type: "send",
                prompt: turn.items.some(({ kind }) => kind === "call") ? "Go on." : turn.prompt,
                attach: !!turn.attached,
              })
            }
          >
            Try again
          </Button>
        </div>
      )}
    </Banner>
  );
}

interface Props {
  turn: Turn;
  isLast: boolean;
  busy: boolean;
  approval?: Approval;
}

export function TurnView({ turn, isLast, busy, approval }: Props) {
  const running = isLast && busy;
  const activity: Activity = !running ? "over" : approval ? "waiting" : "working";
  const showsWork = turn.items.some((item) =>
    item.kind === "call" ? !item.end : item.kind === "text" && item.streaming,
  );
  return (
    <article class="turn">
      <Prompt turn={turn} busy={busy} />
      {turn.items.map((item, index) => {
        if (item.kind === "call") return <Tile key={index} call={item} activity={activity} />;
        if (item.kind === "diagnostics") return <DiagnosticsTile key={index} {...item.event} />;
        if (item.kind === "text") return <Markdown key={index} text={item.text} />;
        return (
          <Banner key={index} level="warning">
            <p>{item.text}</p>
          </Banner>
        );
      })}
      {activity === "working" && !showsWork && (
        <p class="muted thinking" role="status">
          <Icon name="loading" spin />{" "}
          {turn.retry ? `${turn.retry.cause} Trying again in ${turn.retry.seconds} s…` : "Thinking…"}
        </p>
      )}
      {!running && <Ending turn={turn} isLast={isLast} />}
      {approval && <Card key={approval.id} approval={approval} />}
      {!approval && !!turn.changes?.file_count && <Changes changes={turn.changes} busy={busy} />}
    </article>
  );
}
