// Completes the @-mention at the composer's cursor with the workspace's files.
import type { RefObject } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { State } from "../src/state";
import { tell } from "./host";
import { visible } from "./parts";

const TYPING = /(?<=^|\s)@([^\s@"]{0,200})$/;

export function useMentions(
  state: State,
  input: RefObject<HTMLTextAreaElement | null>,
  text: string,
  setText: (text: string) => void,
) {
  const [index, setIndex] = useState(0);
  const [dismissed, setDismissed] = useState<string>();
  const [, setCursor] = useState(0);
  const nextCursor = useRef<number | undefined>(undefined);
  const cursor = nextCursor.current ?? input.current?.selectionStart ?? 0;
  const typing = text === dismissed ? null : TYPING.exec(text.slice(0, cursor));
  const query = typing?.[1];
  const paths = (query !== undefined && state.mentions?.paths) || [];

  useEffect(() => {
    setIndex(0);
    if (query !== undefined) tell({ type: "findFiles", query });
  }, [query]);
  useLayoutEffect(() => {
    if (nextCursor.current !== undefined) input.current?.setSelectionRange(cursor, cursor);
    nextCursor.current = undefined;
  });

  function choose(path: string | undefined) {
    if (!typing || !path || state.mentions?.query !== query) return;
    const head = `${text.slice(0, typing.index)}@${/\s/.test(path) ? `"${path}"` : path} `;
    nextCursor.current = head.length;
    setText(head + text.slice(cursor).trimStart());
  }

  function takesKey(event: KeyboardEvent): boolean {
    const move = (by: number) => () => setIndex((index + by + paths.length) % paths.length);
    const accept = () => choose(paths[index]);
    const keys: Record<string, () => void> = {
      ArrowDown: move(1),
      ArrowUp: move(-1),
      Enter: accept,
      Tab: accept,
      Escape: () => setDismissed(text),
    };
    const act = paths.length && !event.shiftKey && !event.altKey ? keys[event.key] : undefined;
    if (act) event.preventDefault();
    act?.();
    return !!act;
  }

  const list = paths.length > 0 && (
    <ul id="mentions" class="mentions" role="listbox" aria-label="Files">
      {paths.map((path, n) => (
        <li
          id={`mention-${n}`}
          role="option"
          aria-selected={n === index}
          onMouseDown={(event) => {
            event.preventDefault();
            choose(path);
          }}
        >
          {visible(path.split("/").at(-1) ?? "")}{" "}
          <span class="muted">{visible(path.split("/").slice(0, -1).join("/"))}</span>
        </li>
      ))}
    </ul>
  );
  const follow = () => setCursor(input.current?.selectionStart ?? 0);
  const inputProps = {
    onKeyUp: follow,
    onClick: follow,
    "aria-controls": list ? "mentions" : undefined,
    "aria-activedescendant": list ? `mention-${index}` : undefined,
  };
  return { list, takesKey, inputProps };
}
