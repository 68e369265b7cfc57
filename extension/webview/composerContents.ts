// Keeps what the user has put into the composer, separately for each chat.
import { useEffect, useRef, useState } from "preact/hooks";
import type { PanelState, UnsentMessage } from "../src/shared/state";
import { saveComposerTexts, savedComposerTexts } from "./host";

/** A chat without messages cannot be opened again, so all such chats share one composer. */
const NEW_CHAT = "new";

export interface ComposerContents extends Required<UnsentMessage> {
  /** The user has switched off the chip that sends the editor's selection along. */
  leavesOutSelection: boolean;
}

const EMPTY: ComposerContents = { text: "", images: [], files: [], texts: [], leavesOutSelection: false };

/** What comes back goes in front of what the user has typed since. */
export function withReturned(contents: ComposerContents, returned: UnsentMessage): ComposerContents {
  const texts = new Set([returned.text, contents.text].filter((text) => text.trim()));
  return {
    ...contents,
    text: [...texts].join("\n\n"),
    images: [...(returned.images ?? []), ...contents.images],
    files: [...new Set([...contents.files, ...(returned.files ?? [])])],
    texts: [...(returned.texts ?? []), ...contents.texts],
  };
}

function restore(currentChat: string): Map<string, ComposerContents> {
  const saved = Object.entries(savedComposerTexts(currentChat));
  return new Map(saved.map(([chat, text]) => [chat, { ...EMPTY, text }]));
}

export function useComposerContents({ chatId, switchCount, returnedMessage }: PanelState) {
  const chat = chatId ?? NEW_CHAT;
  const [byChat] = useState(() => restore(chat));
  const [, redraw] = useState({});
  const shown = useRef({ chat, switchCount });

  const hasOnlyGotItsId = shown.current.chat !== chat && shown.current.switchCount === switchCount;
  const typedSoFar = byChat.get(shown.current.chat);
  if (hasOnlyGotItsId && typedSoFar) {
    byChat.set(chat, typedSoFar);
    byChat.delete(shown.current.chat);
  }
  shown.current = { chat, switchCount };
  const contents = byChat.get(chat) ?? EMPTY;

  function update(change: (contents: ComposerContents) => Partial<ComposerContents>): void {
    const before = byChat.get(shown.current.chat) ?? EMPTY;
    byChat.set(shown.current.chat, { ...before, ...change(before) });
    redraw({});
  }

  useEffect(() => {
    if (returnedMessage) update((before) => withReturned(before, returnedMessage));
  }, [returnedMessage]);
  useEffect(() => {
    const withText = [...byChat].filter(([, { text }]) => text);
    saveComposerTexts(Object.fromEntries(withText.map(([id, { text }]) => [id, text])));
  }, [chat, contents.text]);
  return { contents, update };
}
