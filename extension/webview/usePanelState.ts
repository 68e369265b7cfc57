// Keeps the webview's copy of the state in step with the extension host's.
import { useEffect, useReducer } from "preact/hooks";
import type { ToPanel } from "../src/shared/messages";
import { INITIAL_STATE, type PanelState, reduce } from "../src/shared/state";
import { receiveExistingPaths } from "./fileLinks";
import { post } from "./host";

const FRAME_MS = 16;

type Update = Exclude<ToPanel, { type: "focusComposer" | "paths" }>;

function applyUpdate(state: PanelState, update: Update): PanelState {
  // A new webview restores the composer's text itself, so an old returned message is dropped.
  if (update.type === "state") return { ...update.state, returnedMessage: undefined };
  return reduce(state, update);
}

function applyUpdates(state: PanelState, updates: Update[]): PanelState {
  return updates.reduce(applyUpdate, state);
}

/** Passes the first update of a burst on at once, and the later ones once a frame. */
function batchByFrame(dispatch: (updates: Update[]) => void): (update: Update) => void {
  let pending: Update[] = [];
  let isInBurst = false;

  function flush(): void {
    const updates = pending;
    pending = [];
    isInBurst = updates.length > 0;
    if (!isInBurst) return;
    dispatch(updates);
    setTimeout(flush, FRAME_MS);
  }

  return (update) => {
    pending.push(update);
    if (!isInBurst) flush();
  };
}

/** Listens to the extension host, and returns the current state once the first one has come. */
export function usePanelState(focusComposer: () => void): PanelState | undefined {
  const [state, dispatch] = useReducer(applyUpdates, INITIAL_STATE);
  useEffect(() => {
    const enqueue = batchByFrame(dispatch);
    window.addEventListener("message", ({ data }: MessageEvent<ToPanel>) => {
      if (data.type === "focusComposer") focusComposer();
      else if (data.type === "paths") receiveExistingPaths(data.existing);
      else enqueue(data);
    });
    post({ type: "ready" });
  }, []);
  return state === INITIAL_STATE ? undefined : state;
}
