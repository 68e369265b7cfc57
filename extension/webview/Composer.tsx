// Draws the composer, which is the field where the user writes a message.
import type { RefObject } from "preact";
import { useEffect, useState } from "preact/hooks";
import { type PanelState, slashCommandIn } from "../src/shared/state";
import { Attachments, droppedUris, readAttachment } from "./Attachments";
import { useCompletions } from "./Completions";
import { useComposerContents, withReturned } from "./composerContents";
import { post, runCommand } from "./host";
import { PromptRecall } from "./promptRecall";
import { PANEL_COMMANDS } from "./suggestions";
import { Icon, IconButton } from "./widgets";

const PROMPT_FOR_ATTACHMENTS_ALONE = "Look at this.";

function ModelChips({ state: { session, model } }: { state: PanelState }) {
  const name = session ? (session.model ?? session.settings.model) : model?.model;
  if (!name) return null;
  return (
    <>
      <button
        type="button"
        class="chip plain"
        title={`The model is ${name}. Click to choose another.`}
        onClick={() => runCommand("chooseModel")}
      >
        <span>{name.split("/").at(-1)}</span>
      </button>
      <button
        type="button"
        class="chip plain fixed"
        title="The effort sets how long the model thinks. Click to change it."
        aria-label={`Effort: ${session?.effort ?? "default"}`}
        onClick={() => runCommand("chooseEffort")}
      >
        {session?.effort ?? <Icon name="dashboard" />}
      </button>
    </>
  );
}

interface SelectionChipProps {
  label: string;
  isAttached: boolean;
  onClick: () => void;
}

function SelectionChip({ label, isAttached, onClick }: SelectionChipProps) {
  const title = isAttached
    ? "This is sent with your message. Click to leave it out."
    : "This is left out of your message. Click to send it.";
  return (
    <button type="button" class="chip" aria-pressed={isAttached} title={title} onClick={onClick}>
      <Icon name={isAttached ? "file" : "eye-closed"} /> <span>{label}</span>
    </button>
  );
}

function placeholderFor({ running, approvals }: PanelState): string {
  if (!running) return "Ask, or describe a change. Type @ for files and / for commands.";
  if (approvals.length) return "Alt+Enter approves. A message sets the card aside.";
  return "Type to steer the agent. Esc stops it.";
}

function focusLastButtonOfChat(): void {
  const buttons = [...document.querySelectorAll<HTMLElement>("main button")];
  buttons.at(-1)?.focus();
}

interface ComposerProps {
  state: PanelState;
  input: RefObject<HTMLTextAreaElement | null>;
}

/** Takes files that are dropped anywhere in the panel. Returns whether one is being dragged over it. */
function useFileDrops(onDrop: (transfer: DataTransfer) => void): boolean {
  const [isDragging, setDragging] = useState(false);
  useEffect(() => {
    const listening = new AbortController();
    const { signal } = listening;
    const holdsFiles = ({ dataTransfer }: DragEvent) =>
      dataTransfer?.types.some((type) => type === "Files" || type.endsWith("uri-list"));

    function onDragOver(event: DragEvent): void {
      if (!holdsFiles(event)) return;
      // VS Code would take the drag from the panel, and open the file in an editor.
      event.preventDefault();
      event.stopPropagation();
      setDragging(true);
    }

    function onDropped(event: DragEvent): void {
      setDragging(false);
      if (!event.dataTransfer || !holdsFiles(event)) return;
      event.preventDefault();
      onDrop(event.dataTransfer);
    }

    document.addEventListener("dragenter", onDragOver, { signal });
    document.addEventListener("dragover", onDragOver, { signal });
    document.addEventListener("dragleave", () => setDragging(false), { signal });
    document.addEventListener("drop", onDropped, { signal });
    return () => listening.abort();
  }, []);
  return isDragging;
}

export function Composer({ state, input }: ComposerProps) {
  const { contents, update } = useComposerContents(state);
  const { text, images, files, texts, leavesOutSelection } = contents;
  const [attachError, setAttachError] = useState("");
  const [recall] = useState(() => new PromptRecall());
  const setText = (typed: string) => update(() => ({ text: typed }));
  const completions = useCompletions(state, { input, text, setText });
  const hasAttachments = images.length + files.length + texts.length > 0;
  const attachSelection = !leavesOutSelection;

  function attachFiles(added: FileList): void {
    setAttachError("");
    for (const file of added) {
      readAttachment(file).then(
        (attachment) => update((before) => withReturned(before, attachment)),
        (error: Error) => setAttachError(error.message),
      );
    }
  }

  const isDragging = useFileDrops((transfer) => {
    const uris = transfer.files.length ? [] : droppedUris(transfer);
    if (uris.length) post({ type: "attach", uris });
    else attachFiles(transfer.files);
  });

  function send(): void {
    let prompt = text.trim();
    if (!prompt && hasAttachments) prompt = PROMPT_FOR_ATTACHMENTS_ALONE;
    if (!prompt) return;
    const panelCommand = PANEL_COMMANDS.get(prompt.toLowerCase());
    if (panelCommand) {
      runCommand(panelCommand.command);
    } else if (slashCommandIn(prompt, state.session)?.starts_turn === false) {
      // No model reads such a command, so the attachments wait for the next message.
      post({ type: "send", message: { prompt }, attachSelection: false });
    } else {
      post({ type: "send", message: { prompt, images, files, texts }, attachSelection });
      update(() => ({ images: [], files: [], texts: [] }));
    }
    recall.remember(prompt);
    setText("");
    setAttachError("");
  }

  /** Within a recalled text of several lines, the arrows first move the cursor. */
  function recallPrompt(event: KeyboardEvent, direction: "older" | "newer"): void {
    const cursor = input.current?.selectionStart ?? 0;
    const passedText = direction === "older" ? text.slice(0, cursor) : text.slice(cursor);
    if (event.shiftKey || passedText.includes("\n")) return;
    const recalled = recall.step(
      direction,
      text,
      state.turns.map(({ prompt }) => prompt),
    );
    if (recalled === undefined) return;
    event.preventDefault();
    completions.dismissFor(recalled);
    setText(recalled);
  }

  function onKeyDown(event: KeyboardEvent): void {
    if (event.isComposing || completions.handleKey(event)) return;
    switch (event.key) {
      case "Escape":
        if (state.running) runCommand("stop");
        return;
      case "Tab":
        if (!event.shiftKey) return;
        event.preventDefault();
        runCommand("nextMode");
        return;
      case "ArrowUp":
        // Shift+Tab is taken, so Alt+Up is the keyboard's way back. A waiting card handles it itself.
        if (!event.altKey) recallPrompt(event, "older");
        else if (!state.approvals.length) focusLastButtonOfChat();
        return;
      case "ArrowDown":
        recallPrompt(event, "newer");
        return;
      case "Enter":
        if (event.shiftKey || event.altKey) return;
        event.preventDefault();
        send();
    }
  }

  function onPaste(event: ClipboardEvent): void {
    const clipboard = event.clipboardData;
    if (!clipboard?.files.length) return;
    // Text that is copied from a spreadsheet or a page often comes with a picture of itself.
    if (clipboard.getData("text/plain") && clipboard.types.includes("text/html")) return;
    event.preventDefault();
    attachFiles(clipboard.files);
  }

  const canSend = !state.running || text.trim() !== "" || hasAttachments;
  return (
    <div class={isDragging ? "composer dragging" : "composer"}>
      {completions.list}
      <Attachments contents={contents} error={attachError} onChange={(change) => update(() => change)} />
      <textarea
        ref={input}
        rows={2}
        aria-label="Message to Creor"
        placeholder={isDragging ? "Drop to attach." : placeholderFor(state)}
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
        onKeyDown={onKeyDown}
        onPaste={onPaste}
        {...completions.inputProps}
      />
      <div class="composer-bar">
        <IconButton icon="attach" label="Attach files" isHarmless onClick={() => runCommand("attachFiles")} />
        {state.selectionLabel && (
          <SelectionChip
            label={state.selectionLabel}
            isAttached={attachSelection}
            onClick={() => update(() => ({ leavesOutSelection: attachSelection }))}
          />
        )}
        <span class="grow" />
        <ModelChips state={state} />
        {state.running && <IconButton icon="stop-circle" label="Stop" onClick={() => runCommand("stop")} />}
        {canSend && <IconButton icon="send" label={state.running ? "Steer" : "Send"} onClick={send} />}
      </div>
    </div>
  );
}
