// Draws the composer, which is the field where the user writes a message.
import type { RefObject } from "preact";
import { useEffect, useState } from "preact/hooks";
import { type PanelState, slashCommandIn } from "../src/shared/state";
import { useCompletions } from "./Completions";
import { post, runCommand, saveComposerText, savedComposerText } from "./host";
import { encodePicture, Thumbnail } from "./Pictures";
import { PANEL_COMMANDS } from "./suggestions";
import { Icon, IconButton } from "./widgets";

const PROMPT_FOR_IMAGES_ALONE = "Look at this.";

function ModelChips({ state: { session, model } }: { state: PanelState }) {
  const name = session?.settings.model ?? model?.model;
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
  if (approvals.length) return "Alt+Enter approves. Alt+↑ goes to the card.";
  return "Type to steer the agent. Esc stops it.";
}

/** A text that comes back goes in front of what the user has typed since. */
function withReturnedText(typed: string, returned: string): string {
  if (!typed.trim() || typed === returned) return returned;
  return `${returned}\n\n${typed}`;
}

function focusLastButtonOfChat(): void {
  const buttons = [...document.querySelectorAll<HTMLElement>("main button")];
  buttons.at(-1)?.focus();
}

interface ComposerProps {
  state: PanelState;
  input: RefObject<HTMLTextAreaElement | null>;
}

export function Composer({ state, input }: ComposerProps) {
  const [text, setText] = useState(savedComposerText);
  const [images, setImages] = useState<string[]>([]);
  const [pasteError, setPasteError] = useState("");
  const [detachedSelection, setDetachedSelection] = useState<string>();
  const completions = useCompletions(state, { input, text, setText });
  const { returnedMessage, selectionLabel } = state;
  const attachSelection = detachedSelection !== selectionLabel;

  useEffect(() => saveComposerText(text), [text]);
  useEffect(() => {
    if (returnedMessage?.text) setText((typed) => withReturnedText(typed, returnedMessage.text));
    setImages((pasted) => [...(returnedMessage?.images ?? []), ...pasted]);
  }, [returnedMessage]);

  function send(): void {
    let prompt = text.trim();
    if (!prompt && images.length) prompt = PROMPT_FOR_IMAGES_ALONE;
    if (!prompt) return;
    const panelCommand = PANEL_COMMANDS.get(prompt);
    if (panelCommand) {
      runCommand(panelCommand.command);
    } else if (slashCommandIn(prompt, state.session)?.starts_turn === false) {
      // No model reads such a command, so the images wait for the next message.
      post({ type: "send", message: { prompt, images: [] }, attachSelection });
    } else {
      post({ type: "send", message: { prompt, images }, attachSelection });
      setImages([]);
    }
    setText("");
    setPasteError("");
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
        // Shift+Tab is taken, so this is the keyboard's way back. A waiting card handles it itself.
        if (event.altKey && !state.approvals.length) focusLastButtonOfChat();
        return;
      case "Enter":
        if (event.shiftKey || event.altKey) return;
        event.preventDefault();
        send();
    }
  }

  function onPaste(event: ClipboardEvent): void {
    const clipboard = event.clipboardData;
    if (!clipboard) return;
    // Text that is copied from a spreadsheet or a page often comes with a picture of itself.
    if (clipboard.getData("text/plain") && clipboard.types.includes("text/html")) return;
    for (const file of clipboard.files) {
      event.preventDefault();
      encodePicture(file).then(
        (image) => setImages((pasted) => [...pasted, image]),
        () =>
          setPasteError(`${file.name} cannot be read as an image. To attach a file, type @ and its name.`),
      );
    }
  }

  const hasPictureRow = images.length > 0 || pasteError !== "";
  const canSend = !state.running || text.trim() !== "";
  return (
    <div class="composer">
      {completions.list}
      {hasPictureRow && (
        <div class="pictures">
          {images.map((image, index) => (
            <Thumbnail base64={image} onRemove={() => setImages(images.toSpliced(index, 1))} />
          ))}
          {pasteError && <p role="alert">{pasteError}</p>}
        </div>
      )}
      <textarea
        ref={input}
        rows={2}
        aria-label="Message to Creor"
        placeholder={placeholderFor(state)}
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
        onKeyDown={onKeyDown}
        onPaste={onPaste}
        {...completions.inputProps}
      />
      <div class="composer-bar">
        {selectionLabel && (
          <SelectionChip
            label={selectionLabel}
            isAttached={attachSelection}
            onClick={() => setDetachedSelection(attachSelection ? selectionLabel : undefined)}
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
