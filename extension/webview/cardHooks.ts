// Holds the behaviour of an approval card that is not drawing: its shortcuts and its unsent text.
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { post } from "./host";

/** A card that is younger than this has not been read, so Alt+Enter was meant for the one before. */
const UNREAD_MS = 400;

/** Returns whether a key was pressed in a field outside the card that holds text, such as the composer. */
function isInUnsentText({ target }: KeyboardEvent): boolean {
  if (!(target instanceof HTMLTextAreaElement) || target.closest(".card")) return false;
  return target.value.trim() !== "";
}

interface ShortcutActions {
  agree: () => void;
  decline: () => void;
  focus: () => void;
  /** This brings the card into view, and returns whether it was out of sight. */
  reveal: () => boolean;
}

/** Handles Alt+Enter, Shift+Alt+Enter and Alt+Up anywhere in the panel. */
export function useCardShortcuts(actions: ShortcutActions): { wasRefused: boolean } {
  const [shownAt] = useState(() => performance.now());
  const [wasRefused, setRefused] = useState(false);

  function onKeyDown(event: KeyboardEvent): void {
    if (!event.altKey || event.repeat) return;
    if (event.key !== "Enter" && event.key !== "ArrowUp") return;
    event.preventDefault();
    if (event.key === "ArrowUp") actions.focus();
    else if (actions.reveal()) return;
    else if (event.shiftKey) actions.decline();
    else if (isInUnsentText(event)) setRefused(true);
    else if (event.timeStamp - shownAt >= UNREAD_MS) actions.agree();
  }

  useLayoutEffect(() => {
    document.addEventListener("keydown", onKeyDown);
    return () => document.removeEventListener("keydown", onKeyDown);
  });
  return { wasRefused };
}

/** Moves the texts that were not marked as sent to the composer, whatever ends the card. */
export function useUnsentText(texts: string[]): { markAsSent: (sentTexts: string[]) => void } {
  const latest = useRef(texts);
  const sent = useRef<string[]>([]);
  latest.current = texts;

  function returnToComposer(): void {
    const unsent = latest.current.filter((text) => text && !sent.current.includes(text));
    if (unsent.length) post({ type: "returnToComposer", text: unsent.join("\n") });
  }

  useEffect(() => returnToComposer, []);
  return { markAsSent: (sentTexts) => sent.current.push(...sentTexts) };
}
