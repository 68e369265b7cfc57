// Draws one turn: the user's message, what the agent did, the waiting card and the changed files.
import { useEffect, useMemo, useState } from "preact/hooks";
import type { TimelineItem, Turn } from "../src/shared/timeline";
import type { Approval, Retry } from "../src/wire.generated";
import { AnswerActions } from "./AnswerActions";
import { Aside } from "./Aside";
import { AttemptsTable } from "./Attempts";
import type { TurnStatus } from "./callStatus";
import { Card } from "./Card";
import { Changes } from "./Changes";
import { DiagnosticsTile } from "./Checks";
import { CommandOnCard } from "./contexts";
import { Ending } from "./Ending";
import { runCommand } from "./host";
import { Markdown } from "./Markdown";
import { Attached, Prompt, Steering } from "./Prompt";
import { ProgressTile, Tile } from "./Tile";
import { Banner, Button, Icon } from "./widgets";

function Countdown({ retry }: { retry: Retry }) {
  const [secondsLeft, setSecondsLeft] = useState(0);
  useEffect(() => {
    setSecondsLeft(Math.ceil(retry.seconds));
    const timer = setInterval(() => setSecondsLeft((seconds) => seconds - 1), 1000);
    return () => clearInterval(timer);
  }, [retry]);
  const delay = secondsLeft > 0 ? ` in ${secondsLeft} s` : "";
  return <>{`${retry.cause} Trying again${delay}…`}</>;
}

function drawItem(item: TimelineItem, turnStatus: TurnStatus) {
  switch (item.kind) {
    case "call":
      return (
        <Tile call={item} turnStatus={turnStatus}>
          <Items items={item.nested} turnStatus={turnStatus} />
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
          streaming={item.streaming && turnStatus !== "over"}
        />
      );
    case "compaction": {
      const title = `Compacted ${item.event.tokens_before.toLocaleString("en")} tokens`;
      return <Aside icon="fold" title={title} text={item.event.summary} />;
    }
    case "diagnostics":
      return <DiagnosticsTile {...item.event} />;
    case "attempts":
      return <AttemptsTable attempts={item.event.attempts} />;
    case "steer":
      return <Steering {...item.event} />;
    case "mentions":
      return <Attached names={item.names} />;
    case "notice":
      return (
        <Banner level={item.event.level}>
          <p>{item.event.text}</p>
          {item.event.fix === "trust" && (
            <div class="buttons">
              <Button onClick={() => runCommand("showSettings")}>Review and trust…</Button>
            </div>
          )}
        </Banner>
      );
  }
}

/** Preact skips a tree that it has seen, so a token costs no more in a long chat. */
function ItemView({ item, turnStatus }: { item: TimelineItem; turnStatus: TurnStatus }) {
  return useMemo(() => drawItem(item, turnStatus), [item, turnStatus]);
}

function Items({ items, turnStatus }: { items: TimelineItem[]; turnStatus: TurnStatus }) {
  return (
    <>
      {items.map((item, index) => (
        <ItemView
          key={item.kind === "call" ? item.start.call_id : index}
          item={item}
          turnStatus={turnStatus}
        />
      ))}
    </>
  );
}

function WorkingLine({ waitingFor }: Pick<Turn, "waitingFor">) {
  if (waitingFor?.type === "tool_progress") return <ProgressTile {...waitingFor} />;
  return (
    <p class="muted thinking" role="status">
      <Icon name="loading" spin />{" "}
      {waitingFor?.type === "retry" ? <Countdown retry={waitingFor} /> : (waitingFor?.text ?? "Working…")}
    </p>
  );
}

/** Such an item shows by itself that the agent is working, so the turn needs no line for that. */
function showsProgress(item: TimelineItem): boolean {
  if (item.kind === "call") return !item.end;
  return item.kind === "text" && item.streaming;
}

function statusOf(isRunning: boolean, approval?: Approval): TurnStatus {
  if (!isRunning) return "over";
  return approval ? "waiting" : "working";
}

interface TurnViewProps {
  turn: Turn;
  laterTurnCount: number;
  nextTurnId?: string;
  /** This is true while any turn of the chat is running. */
  busy: boolean;
  /** This is true if this turn or a later one has changed files. */
  hasChanges: boolean;
  approval?: Approval;
}

function TurnContents({ turn, laterTurnCount, nextTurnId, busy, hasChanges, approval }: TurnViewProps) {
  const { items, changes } = turn;
  const isLast = laterTurnCount === 0;
  const isRunning = isLast && busy;
  const turnStatus = statusOf(isRunning, approval);
  const hasChangesToList = changes !== undefined && (changes.file_count > 0 || changes.notes.length > 0);
  const needsWorkingLine = turn.waitingFor?.type === "tool_progress" || !items.some(showsProgress);
  return (
    <article class="turn">
      <Prompt turn={turn} laterTurnCount={laterTurnCount} busy={busy} hasChanges={hasChanges} />
      <CommandOnCard.Provider value={approval?.command ?? null}>
        <Items items={items} turnStatus={turnStatus} />
      </CommandOnCard.Provider>
      {turnStatus === "working" && needsWorkingLine && <WorkingLine waitingFor={turn.waitingFor} />}
      {approval && <Card key={approval.id} approval={approval} />}
      {turn.queued.map((steer) => (
        <Steering {...steer} isQueued={isRunning} />
      ))}
      {!isRunning && !approval && <Ending turn={turn} isLast={isLast} />}
      {!approval && hasChangesToList && <Changes changes={changes} busy={busy} />}
      {!isRunning && !approval && (
        <AnswerActions turn={turn} nextTurnId={nextTurnId} canRegenerate={isLast} hasChanges={hasChanges} />
      )}
    </article>
  );
}

/** A turn is drawn again only when one of its props has changed. */
export function TurnView(props: TurnViewProps) {
  return useMemo(() => <TurnContents {...props} />, Object.values(props));
}
