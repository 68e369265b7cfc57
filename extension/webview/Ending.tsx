// Says why a turn ended, if it did not simply finish, and offers a way to go on.
import type { Turn } from "../src/shared/timeline";
import type { Failure } from "../src/wire.generated";
import { post, runCommand, sendPrompt } from "./host";
import { Banner, Button } from "./widgets";

const ENDINGS = {
  cancelled: "Stopped.",
  stopped: "Stopped.",
  max_turns: "The agent paused, because it reached the limit of steps for one turn.",
  done: "",
  error: "",
};
/** A turn with such an item has work worth keeping, so another try continues it. */
const PROGRESS_ITEMS = ["call", "steer", "text"];

const goOn = () => sendPrompt("Go on.");

function canGoOn({ id, end, items }: Turn): boolean {
  if (!id) return false;
  if (!end || end.interrupted || end.reason === "max_turns") return true;
  // A notice ends a stopped turn if its review was finished after a restart.
  return end.reason === "cancelled" && items.at(-1)?.kind === "notice";
}

function tryAgain({ id, prompt, message, items }: Turn): void {
  if (items.some(({ kind }) => PROGRESS_ITEMS.includes(kind))) {
    goOn();
  } else if (id) {
    const params = { turn: id, files: false, conversation: true };
    post({ type: "undo", request: { method: "creor/rewind", params }, editedPrompt: prompt });
  } else {
    post({ type: "send", message: message ?? { prompt }, attachSelection: false });
  }
}

interface EndingProps {
  turn: Turn;
  isLast: boolean;
}

function FailureBanner({ turn, isLast, failure }: EndingProps & { failure: Failure }) {
  return (
    <Banner level="error">
      <p>{failure.message}</p>
      {isLast && (
        <div class="buttons">
          {failure.fix === "model" && (
            <Button look="primary" onClick={() => runCommand("setUpModel")}>
              Choose model
            </Button>
          )}
          <Button onClick={() => tryAgain(turn)}>Try again</Button>
        </div>
      )}
    </Banner>
  );
}

/** A failure that has been dealt with no longer calls for attention, but its message is kept. */
function PastFailure({ turn, isLast, failure }: EndingProps & { failure: Failure }) {
  const outcome = turn.id ? "This failed." : "This was not sent.";
  return (
    <p class="muted ending" title={failure.message}>
      {outcome} {turn.isCorrected ? "The settings have changed since." : failure.message}
      {(isLast || !turn.id) && (
        <Button look="link" onClick={() => tryAgain(turn)}>
          Try again
        </Button>
      )}
    </p>
  );
}

export function Ending({ turn, isLast }: EndingProps) {
  const { end } = turn;
  if (end?.error && (turn.isCorrected || !isLast)) {
    return <PastFailure turn={turn} isLast={isLast} failure={end.error} />;
  }
  if (end?.error) return <FailureBanner turn={turn} isLast={isLast} failure={end.error} />;
  const text = end && !end.interrupted ? ENDINGS[end.reason] : "Interrupted by a reload or a crash.";
  if (!text) return null;
  return (
    <p class="muted ending">
      {text}
      {isLast && canGoOn(turn) && (
        <Button look="link" onClick={goOn}>
          Go on
        </Button>
      )}
    </p>
  );
}
