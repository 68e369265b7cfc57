// Shows the completions for the word at the composer's cursor, and handles their keys.
import type { RefObject } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Completion, PanelState } from "../src/shared/state";
import { post } from "./host";
import { defaultOption, typedWord } from "./suggestions";
import { escapeInvisible } from "./text";

const optionId = (index: number) => `completion-${index}`;

interface ListProps {
  options: Completion[];
  selectedIndex: number;
  onChoose: (option: Completion) => void;
}

function CompletionList({ options, selectedIndex, onChoose }: ListProps) {
  return (
    <ul id="completions" class="completions" role="listbox" aria-label="Completions">
      {options.map((option, index) => (
        <li
          id={optionId(index)}
          role="option"
          aria-selected={index === selectedIndex}
          onMouseDown={(event) => {
            event.preventDefault(); // This keeps the keyboard in the composer.
            onChoose(option);
          }}
        >
          {escapeInvisible(option.label)} <span class="muted">{escapeInvisible(option.detail)}</span>
        </li>
      ))}
    </ul>
  );
}

/** The answer for an earlier word of the same kind stays until the new one arrives. */
function fetchedOptions(fetched: PanelState["completions"], word: string | undefined): Completion[] {
  if (!fetched || word === undefined) return [];
  const isSameKind = fetched.word.startsWith("@") === word.startsWith("@");
  return isSameKind ? fetched.options : [];
}

interface ComposerField {
  input: RefObject<HTMLTextAreaElement | null>;
  text: string;
  setText: (text: string) => void;
}

export function useCompletions(state: PanelState, { input, text, setText }: ComposerField) {
  const [movedToIndex, setMovedToIndex] = useState<number>();
  const [dismissedText, setDismissedText] = useState<string>();
  const [, redrawForCursor] = useState(0);
  const nextCursor = useRef<number | undefined>(undefined);

  const cursor = nextCursor.current ?? input.current?.selectionStart ?? 0;
  const commands = state.session?.commands ?? [];
  const typed = text === dismissedText ? undefined : typedWord(text.slice(0, cursor), commands);
  const wordToFetch = typed?.needsBackend ? typed.word : undefined;
  const options = [...(typed?.suggestions ?? []), ...fetchedOptions(state.completions, wordToFetch)];
  const exactIndex = options.findIndex(({ insert }) => insert.trim() === typed?.word);
  const selectedIndex = movedToIndex ?? defaultOption(typed?.word ?? "", options);
  const isOpen = options.length > 0;

  useEffect(() => setMovedToIndex(undefined), [typed?.word]);
  useEffect(() => {
    if (wordToFetch !== undefined) post({ type: "complete", word: wordToFetch });
  }, [wordToFetch]);
  useLayoutEffect(() => {
    if (nextCursor.current !== undefined) input.current?.setSelectionRange(cursor, cursor);
    nextCursor.current = undefined;
    document.getElementById(optionId(selectedIndex))?.scrollIntoView({ block: "nearest" });
  });

  function choose(option: Completion | undefined): void {
    if (!typed || !option) return;
    const isForThisWord = typed.suggestions.includes(option) || state.completions?.word === wordToFetch;
    const beginsWithIt = option.insert.toLowerCase().startsWith(typed.word.toLowerCase());
    if (!isForThisWord && !beginsWithIt) return;
    const beforeCursor = text.slice(0, cursor - typed.word.length) + option.insert;
    nextCursor.current = beforeCursor.length;
    setText(beforeCursor + text.slice(cursor).trimStart());
  }

  function moveSelection(step: number): void {
    if (selectedIndex < 0) setMovedToIndex(step > 0 ? 0 : options.length - 1);
    else setMovedToIndex((selectedIndex + step + options.length) % options.length);
  }

  /** Returns whether the list has used the key. */
  function handleKey(event: KeyboardEvent): boolean {
    const hasModifier = event.shiftKey || event.altKey;
    if (!isOpen || hasModifier) return false;
    const isWholeCommand = selectedIndex === exactIndex && text.startsWith("/");
    switch (event.key) {
      case "ArrowDown":
        moveSelection(1);
        break;
      case "ArrowUp":
        moveSelection(-1);
        break;
      case "Escape":
        setDismissedText(text);
        break;
      case "Tab":
        choose(options[Math.max(selectedIndex, 0)]);
        break;
      case "Enter":
        if (isWholeCommand || selectedIndex < 0) return false; // The composer sends it.
        choose(options[selectedIndex]);
        break;
      default:
        return false;
    }
    event.preventDefault();
    return true;
  }

  const followCursor = () => redrawForCursor(input.current?.selectionStart ?? 0);
  return {
    list: isOpen ? (
      <CompletionList options={options} selectedIndex={selectedIndex} onChoose={choose} />
    ) : null,
    handleKey,
    dismissFor: setDismissedText,
    inputProps: {
      onKeyUp: followCursor,
      onClick: followCursor,
      "aria-controls": isOpen ? "completions" : undefined,
      "aria-activedescendant": isOpen && selectedIndex >= 0 ? optionId(selectedIndex) : undefined,
    },
  };
}
