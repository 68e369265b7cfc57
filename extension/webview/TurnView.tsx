import { useEffect, useMemo, useState } from "preact/hooks";
import type { Item, Turn } from "../src/timeline";
import type { Approval, Retry } from "../src/wire.generated";
import { Card } from "./Card";
import { Changes } from "./Changes";
import { DiagnosticsTile } from "./Checks";
import { tell } from "./host";
import { Markdown } from "./Markdown";
import { Banner, Button, Icon } from "./parts";
import { Attached, Prompt, Steering } from "./Prompt";
import { type Activity, Aside, Tile } from "./Tile";

const ENDINGS = {
  cancelled: "Stopped.",
  stopped: "Stopped.",
  max_turns: "Paused at the limit of steps for one turn.",
  done: "",
  error: "",
};

const goOn = () => tell({ type: "send", message: { prompt: "Go on." }, attach: false });

function Ending({ turn, isLast }: { turn: Turn; isLast: boolean }) {
  const { id, prompt, end } = turn;
  if (!end?.error) {
    const text = end ? ENDINGS[end.reason] : "Interrupted.";
    // A notice ends a stopped turn where its review was finished after a restart.
    const wasResumed = end?.reason === "cancelled" && turn.items.at(-1)?.kind === "notice";
    const isUnfinished = isLast && id && (!end || end.reason === "max_turns" || wasResumed);
    return text ? (
      <p class="muted ending">
        {text}
        {isUnfinished && (
          <Button look="link" onClick={goOn}>
            Go on
          </Button>
        )}
      </p>
    ) : null;
  }
  function tryAgain() {
    if (turn.items.some(({ kind }) => ["call", "steer", "text"].includes(kind))) return goOn();
    if (!id) return tell({ type: "send", message: turn.message ?? { prompt }, attach: false });
    const params = { turn: id, files: false, conversation: true };
    tell({ type: "undo", request: { method: "creor/rewind", params }, instead: prompt });
  }
  return (
    <Banner level="error">
      <p>{end.error.message}</p>
      {isLast && (
        <div class="buttons">
          {end.error.fix === "model" && (
            <Button look="primary" onClick={() => tell({ type: "run", command: "setUpModel" })}>
              Choose model
            </Button>
          )}
          <Button onClick={tryAgain}>Try again</Button>
        </div>
      )}
    </Banner>
  );
}

function Countdown({ retry }: { retry: Retry }) {
  const [left, setLeft] = useState(0);
  useEffect(() => {
    setLeft(Math.ceil(retry.seconds));
    const timer = setInterval(() => setLeft((seconds) => seconds - 1), 1000);
    return () => clearInterval(timer);
  }, [retry]);
  return <>{`${retry.cause} Trying again${left > 0 ? ` in ${left} s` : ""}…`}</>;
}

function drawn(item: Item, activity: Activity) {
  switch (item.kind) {
    case "call":
      return (
        <Tile call={item} activity={activity}>
          <Items items={item.nested} activity={activity} />
        </Tile>
      );
    case "link":
      return (
        <Banner level="info">
          <p>
            {item.event.text} <a href={item.event.url ?? ""}>Open the page</a>
          </p>
        </Banner>
      );
    case "text":
      return <Markdown text={item.text} streaming={item.streaming} />;
    case "reasoning":
      return (
        <Aside
          icon="lightbulb"
          title="Thinking"
          text={item.text}
          isLive={item.streaming && activity !== "over"}
        />
      );
    case "compaction": {
      const title = `Compacted ${item.event.tokens_before.toLocaleString("en")} tokens`;
      return <Aside icon="fold" title={title} text={item.event.summary} />;
    }
    case "diagnostics":
      return <DiagnosticsTile {...item.event} />;
    case "steer":
      return <Steering {...item.event} />;
    case "mentions":
      return <Attached names={`Attached ${item.names.join(", ")}`} />;
    case "notice":
      return (
        <Banner level={item.event.level}>
          <p>{item.event.text}</p>
        </Banner>
      );
  }
}

/** Preact skips a tree that it has seen, so a token costs the same in a long chat. */
function ItemView({ item, activity }: { item: Item; activity: Activity }) {
  return useMemo(() => drawn(item, activity), [item, activity]);
}

function Items({ items, activity }: { items: Item[]; activity: Activity }) {
  return (
    <>
      {items.map((item, index) => (
        <ItemView key={item.kind === "call" ? item.start.call_id : index} item={item} activity={activity} />
      ))}
    </>
  );
}

interface Props {
  turn: Turn;
  isLast: boolean;
  busy: boolean;
  hasChanges: boolean;
  approval?: Approval;
}

function Contents({ turn, isLast, busy, hasChanges, approval }: Props) {
  const { items, waiting, changes } = turn;
  const hasChanged = changes !== undefined && (changes.file_count > 0 || changes.notes.length > 0);
  const running = isLast && busy;
  const activity: Activity = !running ? "over" : approval ? "waiting" : "working";
  const showsWork = items.some((item) =>
    item.kind === "call" ? !item.end : item.kind === "text" && item.streaming,
  );
  return (
    <article class="turn">
      <Prompt turn={turn} busy={busy} hasChanges={hasChanges} />
      <Items items={items} activity={activity} />
      {activity === "working" && !showsWork && (
        <p class="muted thinking" role="status">
          <Icon name="loading" spin />{" "}
          {waiting?.type === "retry" ? <Countdown retry={waiting} /> : (waiting?.text ?? "Working…")}
        </p>
      )}
      {approval && <Card key={approval.id} approval={approval} />}
      {turn.queued.map((steer) => (
        <Steering {...steer} isQueued={running} />
      ))}
      {!running && !approval && <Ending turn={turn} isLast={isLast} />}
      {!approval && hasChanged && <Changes changes={changes} busy={busy} />}
    </article>
  );
}

export function TurnView(props: Props) {
  return useMemo(() => <Contents {...props} />, Object.values(props));
}
