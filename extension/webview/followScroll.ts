// Keeps the chat scrolled to its end, until the user scrolls up by however little.
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { type PanelState, showsPage } from "../src/shared/state";

/** Scroll positions are fractions of a pixel, so the end is never reached exactly. */
const END_PIXELS = 4;

/** The user has caused each of these, and so expects to see it. */
function ownActions(state: PanelState): unknown[] {
  const lastTurn = state.turns.at(-1);
  const lastQueuedId = lastTurn?.queued.at(-1)?.id;
  return [
    state.switchCount,
    lastTurn?.message ?? lastTurn?.id,
    lastQueuedId,
    state.undo,
    state.problem,
    state.reply,
    state.choosingModel,
    showsPage(state),
  ];
}

export function useFollowScroll(state: PanelState) {
  const pane = useRef<HTMLElement>(null);
  const isFollowing = useRef(true);
  const lastTop = useRef(0);
  const earlierActions = useRef<unknown[]>([]);
  const [isAway, setAway] = useState(false);

  function setFollowing(follows: boolean): void {
    isFollowing.current = follows;
    setAway(!follows);
  }

  function noticeScrolling(): void {
    if (!pane.current) return;
    const { scrollHeight, scrollTop, clientHeight } = pane.current;
    const distanceToEnd = scrollHeight - scrollTop - clientHeight;
    // Content that shrinks moves the view up too, but leaves it at the end.
    if (scrollTop < lastTop.current && distanceToEnd > 1) setFollowing(false);
    else if (scrollTop > lastTop.current && distanceToEnd < END_PIXELS) setFollowing(true);
    else if (scrollHeight <= clientHeight) setFollowing(true);
    lastTop.current = scrollTop;
  }

  function jumpToLatest(): void {
    if (!pane.current) return;
    setFollowing(true);
    pane.current.scrollTop = pane.current.scrollHeight;
    lastTop.current = pane.current.scrollTop;
  }

  useLayoutEffect(() => {
    const actions = ownActions(state);
    const hasActed = actions.some(
      (action, index) => action !== undefined && action !== earlierActions.current[index],
    );
    earlierActions.current = actions;
    if (showsPage(state)) {
      if (hasActed) pane.current?.scrollTo(0, 0);
      return;
    }
    // The event of a scroll comes a frame late, by when the next token would have undone it.
    if (!hasActed) noticeScrolling();
    if (hasActed || isFollowing.current) jumpToLatest();
  }, [state]);

  return { pane, isAway: isAway && !showsPage(state), onScroll: noticeScrolling, jumpToLatest };
}
