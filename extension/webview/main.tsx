import "@vscode/codicons/dist/codicon.css";
import { render } from "preact";
import { useEffect, useLayoutEffect, useReducer, useRef } from "preact/hooks";
import type { ToPanel } from "../src/messages";
import { EMPTY, reduce, type State } from "../src/state";
import { Board } from "./Board";
import { UndoOutcome } from "./Changes";
import { guardClicks } from "./clickGuard";
import { Composer } from "./Composer";
import { Controls } from "./Controls";
import { takeExisting } from "./fileLinks";
import { History, Listing, Others } from "./History";
import { tell } from "./host";
import { reportKeyboard } from "./keyboardReport";
import { Meter } from "./Meter";
import { ModelSetup } from "./ModelSetup";
import { Banner, Button, Icon } from "./parts";
import "./styles/base.css";
import "./styles/board.css";
import "./styles/history.css";
import "./styles/markdown.css";
import "./styles/timeline.css";
import { TurnView } from "./TurnView";

const FOLLOW_PIXELS = 40;
const FRAME_MS = 16;

type Update = Exclude<ToPanel, { type: "focusComposer" | "paths" }>;

function take(state: State, message: Update): State {
  return message.type === "state" ? { ...message.state, draft: undefined } : reduce(state, message);
}

function Problem({ message, fix }: NonNullable<State["problem"]>) {
  const run = (command: "restart" | "showLog" | "openFolder") => () => tell({ type: "run", command });
  return (
    <Banner level={fix === "folder" ? "info" : "error"}>
      <p>{message}</p>
      <div class="buttons">
        {fix && (
          <Button look="primary" onClick={run(fix === "folder" ? "openFolder" : "restart")}>
            {fix === "folder" ? "Open folder" : "Restart"}
          </Button>
        )}
        {fix === "restart" && <Button onClick={run("showLog")}>Show log</Button>}
        {!fix && <Button onClick={() => tell({ type: "dismiss", what: "problem" })}>Dismiss</Button>}
      </div>
    </Banner>
  );
}

function Welcome() {
  return (
    <div class="welcome">
      <Icon name="comment-discussion" />
      <h2>Ask Creor</h2>
      <p class="muted">You see each edit and command before it happens, and you can take it back.</p>
    </div>
  );
}

function App() {
  const [state, dispatch] = useReducer((old: State, updates: Update[]) => updates.reduce(take, old), EMPTY);
  const input = useRef<HTMLTextAreaElement>(null);
  const timeline = useRef<HTMLElement>(null);
  const following = useRef(true);
  const { turns, model, approvals } = state;
  const needsModel =
    model && (state.choosingModel || (model.problem?.fix === "model" && !state.session?.settings.model));
  const showsChat = !state.stored && !state.listing;
  const lastChanged = turns.findLastIndex(
    ({ changes }) => changes && changes.restored_count < changes.file_count,
  );

  useEffect(() => {
    const focusComposer = () =>
      (document.querySelector<HTMLElement>(".setup select, .history input") ?? input.current)?.focus();
    // The first of a burst is drawn at once, and the rest once a frame.
    let held: Update[] | undefined;
    function release() {
      const updates = held ?? [];
      held = updates.length ? [] : undefined;
      if (!updates.length) return;
      dispatch(updates);
      setTimeout(release, FRAME_MS);
    }
    window.addEventListener("message", ({ data }: MessageEvent<ToPanel>) => {
      if (data.type === "focusComposer") return focusComposer();
      if (data.type === "paths") return takeExisting(data.existing);
      if (held) return void held.push(data);
      held = [data];
      release();
    });
    window.addEventListener("focus", () => document.activeElement === document.body && focusComposer());
    if (document.hasFocus()) focusComposer();
    tell({ type: "ready" });
  }, []);

  useLayoutEffect(
    () => void (following.current = true),
    [turns.at(-1)?.id, showsChat, approvals[0]?.id, state.undo, state.problem, state.reply, needsModel],
  );
  useLayoutEffect(() => {
    const pane = timeline.current;
    if (pane && following.current && showsChat) pane.scrollTop = pane.scrollHeight;
    // A button that has just gone would leave the keyboard nowhere.
    if (document.hasFocus() && document.activeElement === document.body && getSelection()?.isCollapsed)
      input.current?.focus();
  });

  const chat = (
    <>
      {!turns.length && !needsModel && !state.problem && !state.undo && !state.reply && <Welcome />}
      {state.earlier > 0 && (
        <p class="ending">
          <Button look="link" onClick={() => tell({ type: "showEarlier" })}>
            Show earlier messages
          </Button>
        </p>
      )}
      {turns.map((turn, index) => {
        const isLast = index === turns.length - 1;
        return (
          <TurnView
            key={turn.id ?? "unbegun"}
            turn={turn}
            isLast={isLast}
            busy={state.running}
            hasChanges={index <= lastChanged}
            approval={isLast ? approvals[0] : undefined}
          />
        );
      })}
      {state.undo && <UndoOutcome {...state.undo} />}
      {state.reply && (
        <Banner level="info">
          <p class="detail">{state.reply}</p>
        </Banner>
      )}
      {needsModel && <ModelSetup status={model} />}
    </>
  );
  return (
    <>
      <main
        ref={timeline}
        aria-label="Chat"
        onScroll={({ currentTarget: it }) =>
          (following.current = it.scrollHeight - it.scrollTop - it.clientHeight < FOLLOW_PIXELS)
        }
      >
        {state.stored ? <History state={state} /> : state.listing ? <Listing {...state.listing} /> : chat}
        {state.problem && <Problem {...state.problem} />}
      </main>
      <Board {...state.board} />
      <Others others={state.others} />
      <Composer state={state} input={input} />
      {state.session && <Controls {...state.session} folderName={state.folderName} />}
      {state.meter && <Meter {...state.meter} />}
    </>
  );
}

const root = document.getElementById("root")!;
guardClicks(root);
reportKeyboard();
render(<App />, root);
