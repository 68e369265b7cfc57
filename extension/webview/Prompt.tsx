// Draws the user's messages in the timeline, with buttons to edit and resend one, or to rewind to it.
import { useEffect, useRef, useState } from "preact/hooks";
import type { Turn } from "../src/shared/timeline";
import type { Steer } from "../src/wire.generated";
import { post } from "./host";
import { plural } from "./text";
import { Button, Icon, IconButton } from "./widgets";

const REWINDS = [
  { label: "Files and chat", files: true, conversation: true },
  { label: "Files only", files: true, conversation: false },
  { label: "Chat only", files: false, conversation: true },
];

export function Attached({ names }: { names: string }) {
  if (!names) return null;
  return (
    <span class="muted attached">
      <Icon name="file" /> {names}
    </span>
  );
}

/** Draws a message that the user sent while the turn was running. */
export function Steering({ text, attached, isQueued }: Steer & { isQueued?: boolean }) {
  return (
    <div class={isQueued ? "prompt queued" : "prompt"}>
      <div class="prompt-row">
        <p class="grow">{text}</p>
      </div>
      <Attached names={attached} />
      {isQueued && <span class="muted attached">The model will get this at its next step.</span>}
    </div>
  );
}

interface PromptProps {
  turn: Turn;
  laterTurnCount: number;
  busy: boolean;
  /** This is true if this turn or a later one has changed files. */
  hasChanges: boolean;
}

function describeResend(laterTurnCount: number): string {
  const description = "Resending replaces this message, and removes its reply";
  if (!laterTurnCount) return `${description}.`;
  return `${description} and the ${plural(laterTurnCount, "later turn")}.`;
}

function PromptEditor({
  turn: { id = "", prompt },
  laterTurnCount,
  hasChanges,
  close,
}: PromptProps & { close: () => void }) {
  const field = useRef<HTMLTextAreaElement>(null);
  useEffect(() => field.current?.focus(), []);

  function resend({ undoFiles }: { undoFiles: boolean }): void {
    const editedPrompt = field.current?.value.trim();
    if (!editedPrompt) return;
    close();
    const params = { turn: id, files: undoFiles, conversation: true };
    post({ type: "undo", request: { method: "creor/rewind", params }, editedPrompt });
  }

  function onKeyDown(event: KeyboardEvent) {
    if (event.key === "Escape") close();
    if (event.key !== "Enter") return;
    if (event.shiftKey || event.isComposing) return;
    if (hasChanges) return; // The user has to choose what happens to the files, so Enter does not.
    event.preventDefault();
    resend({ undoFiles: false });
  }
  return (
    <div class="prompt">
      <textarea ref={field} aria-label="Edited message" defaultValue={prompt} onKeyDown={onKeyDown} />
      <span class="muted attached">{describeResend(laterTurnCount)}</span>
      <div class="buttons">
        <Button look="primary" onClick={() => resend({ undoFiles: hasChanges })}>
          {hasChanges ? "Undo changes and resend" : "Resend"}
        </Button>
        {hasChanges && <Button onClick={() => resend({ undoFiles: false })}>Keep changes and resend</Button>}
        <Button onClick={close}>Cancel</Button>
      </div>
    </div>
  );
}

export function Prompt(props: PromptProps) {
  const { id, prompt, attached } = props.turn;
  const [step, setStep] = useState<"editing" | "rewinding">();
  // A turn can be rewound only once it has started, and while nothing runs.
  const turnId = props.busy ? undefined : id;
  if (turnId && step === "editing") return <PromptEditor {...props} close={() => setStep(undefined)} />;
  return (
    <div class="prompt">
      <div class="prompt-row">
        <p class="grow">{prompt}</p>
        {turnId && <IconButton icon="edit" label="Edit and resend" onClick={() => setStep("editing")} />}
        {turnId && (
          <IconButton
            icon="history"
            label="Rewind to before this message"
            onClick={() => setStep(step ? undefined : "rewinding")}
          />
        )}
      </div>
      <Attached names={attached} />
      {turnId && step === "rewinding" && (
        <div class="buttons" role="group" aria-label="What to rewind">
          {REWINDS.map(({ label, ...scope }) => (
            <Button
              onClick={() => {
                setStep(undefined);
                post({
                  type: "undo",
                  request: { method: "creor/rewind", params: { turn: turnId, ...scope } },
                });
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
