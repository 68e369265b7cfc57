// Draws the user's messages in the timeline, with buttons to resend one, fork at it or rewind to it.
import { useContext, useEffect, useRef, useState } from "preact/hooks";
import type { Turn } from "../src/shared/timeline";
import type { Image, Steer } from "../src/wire.generated";
import { RewindPreview } from "./contexts";
import { Counts, FileName } from "./Diff";
import { linkFiles } from "./fileLinks";
import { post } from "./host";
import { SentPictures } from "./Pictures";
import { escapeInvisible, plural } from "./text";
import { Button, Icon, IconButton } from "./widgets";

const COUNT_OF_IMAGES = /^\d+ images?$/;
const REWIND_TAGS = { create: "to be restored", delete: "to be deleted", move: "", modify: "" };
const REWINDS = [
  { label: "Files and chat", files: true, conversation: true },
  { label: "Files only", files: true, conversation: false },
  { label: "Chat only", files: false, conversation: true },
];

/** Draws a pill for each attachment. One that names a file opens it. */
export function Attached({ names, images = [] }: { names: string[]; images?: Image[] }) {
  const pills = useRef<HTMLDivElement>(null);
  const shown = names.filter((name) => name && !(images.length && COUNT_OF_IMAGES.test(name)));
  useEffect(() => {
    if (pills.current) linkFiles(pills.current);
  }, [shown.join()]);
  if (!shown.length && !images.length) return null;
  return (
    <div ref={pills} class="attached pills">
      <SentPictures images={images} />
      {shown.map((name) => (
        <span key={name} class="pill" data-file={name.replace(/#[\w$.]+$/, "")}>
          <Icon name="file" /> <span data-file="">{escapeInvisible(name)}</span>
        </span>
      ))}
    </div>
  );
}

/** Draws a message that the user sent while the turn was running. */
export function Steering({ id, text, attached, images, isQueued }: Steer & { isQueued?: boolean }) {
  const returned = { text, images: images.map(({ base64 }) => base64) };
  return (
    <div class={isQueued ? "prompt queued" : "prompt"}>
      <div class="prompt-row">
        <p class="grow">{text}</p>
        {isQueued && (
          <IconButton
            icon="edit"
            label="Edit the queued message"
            onClick={() => post({ type: "withdraw", id, returned })}
          />
        )}
        {isQueued && (
          <IconButton
            icon="trash"
            label="Withdraw the queued message"
            onClick={() => post({ type: "withdraw", id })}
          />
        )}
      </div>
      <Attached names={attached.split(", ")} images={images} />
      {isQueued && <span class="muted attached">Queued. The model will get this at its next step.</span>}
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

/** Says what a rewind would remove and which files it would change, and offers its three kinds. */
function RewindChoice({ turn, close }: { turn: string; close: () => void }) {
  const latest = useContext(RewindPreview);
  useEffect(() => post({ type: "previewRewind", turn }), [turn]);
  if (latest?.turn !== turn) return <p class="muted attached">Looking at the files…</p>;
  const { files, conflicts, later_turn_count: laterCount } = latest;
  const messages = laterCount ? `this message and the ${plural(laterCount, "later turn")}` : "this message";
  const hasFiles = files.length + conflicts.length > 0;

  function rewind(scope: { files: boolean; conversation: boolean }): void {
    close();
    post({ type: "undo", request: { method: "creor/rewind", params: { turn, ...scope } } });
  }

  return (
    <div class="rewind" role="group" aria-label="What to rewind">
      <p class="muted attached">
        A rewind removes {messages}, and{" "}
        {files.length ? `restores ${plural(files.length, "file")}:` : "changes no file."}
      </p>
      {files.map((file) => (
        <p key={file.path} class="file-line" title={file.path}>
          <FileName path={file.path} tag={REWIND_TAGS[file.kind]} /> <Counts files={[file]} />
        </p>
      ))}
      {conflicts.map(({ path, reason }) => (
        <p key={path} class="file-line" title={reason}>
          <Icon name="warning" /> <FileName path={path} tag="has later work" />
        </p>
      ))}
      <div class="buttons">
        {REWINDS.filter(({ files }) => hasFiles || !files).map(({ label, ...scope }) => (
          <Button onClick={() => rewind(scope)}>{label}</Button>
        ))}
      </div>
    </div>
  );
}

export function Prompt(props: PromptProps) {
  const { id, prompt, attached, images } = props.turn;
  const [step, setStep] = useState<"editing" | "rewinding">();
  const close = () => setStep(undefined);
  // A turn can be rewound only once it has started, and while nothing runs.
  const turnId = props.busy ? undefined : id;
  if (turnId && step === "editing") return <PromptEditor {...props} close={close} />;
  return (
    <div class="prompt">
      <div class="prompt-row">
        <p class="grow">{prompt}</p>
        {turnId && (
          <IconButton icon="edit" label="Edit and resend" isHarmless onClick={() => setStep("editing")} />
        )}
        {id && (
          <IconButton
            icon="repo-forked"
            label="Fork the chat before this message"
            onClick={() => post({ type: "fork", beforeTurn: id, returnsMessage: true })}
          />
        )}
        {turnId && (
          <IconButton
            icon="history"
            label="Rewind to before this message"
            isHarmless
            onClick={() => setStep(step ? undefined : "rewinding")}
          />
        )}
      </div>
      <Attached names={attached.split(", ")} images={images} />
      {turnId && step === "rewinding" && <RewindChoice turn={turnId} close={close} />}
    </div>
  );
}
