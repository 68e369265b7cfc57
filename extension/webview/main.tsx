import "@vscode/codicons/dist/codicon.css";
import { render } from "preact";
import { useEffect, useLayoutEffect, useReducer, useRef } from "preact/hooks";
import type { ToPanel } from "../src/messages";
import { EMPTY, reduce, type State } from "../src/state";
import { UndoOutcome } from "./Changes";
import { Composer } from "./Composer";
import { Controls } from "./Controls";
import { tell } from "./host";
import { ModelSetup } from "./ModelSetup";
import { Banner, Button, Icon } from "./parts";
import "./styles/base.css";
import "./styles/markdown.css";
import "./styles/timeline.css";
import { TurnView } from "./TurnView";

const FOLLOW_PIXELS = 40;

function take(state: State, message: ToPanel): State {
  if (message.type === "focusComposer") return state;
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
  const [state, dispatch] = useReducer(take, EMPTY);
  const input = useRef<HTMLTextAreaElement>(null);
  const timeline = useRef<HTMLElement>(null);
  const following = useRef(true);
  const { turns, model, approvals } = state;
  const needsModel = model && (state.choosingModel || model.problem?.fix === "model");

  useEffect(() => {
    const focusComposer = () =>
      (document.querySelector<HTMLElement>(".setup select") ?? input.current)?.focus();
    window.addEventListener("message", ({ data }: MessageEvent<ToPanel>) =>
      data.type === "focusComposer" ? focusComposer() : dispatch(data),
    );
    window.addEventListener("focus", () => document.activeElement === document.body && focusComposer());
    if (document.hasFocus()) focusComposer();
    tell({ type: "ready" });
  }, []);

  useLayoutEffect(
    () => void (following.current = true),
    [turns.length, approvals[0]?.id, state.undo, state.problem, state.reply, needsModel],
  );
  useLayoutEffect(() => {
    if (following.current && timeline.current) timeline.current.scrollTop = timeline.current.scrollHeight;
    // A button that has just gone would leave the keyboard nowhere.
    if (document.hasFocus() && document.activeElement === document.body && getSelection()?.isCollapsed)
      input.current?.focus();
  });

  return (
    <>
      <main
        ref={timeline}
        aria-label="Chat"
        onScroll={({ currentTarget: it }) =>
          (following.current = it.scrollHeight - it.scrollTop - it.clientHeight < FOLLOW_PIXELS)
        }
      >
        {!turns.length && !needsModel && !state.problem && !state.undo && !state.reply && <Welcome />}
        {turns.map((turn, index) => {
          const isLast = index === turns.length - 1;
          return (
            <TurnView
              key={index}
              turn={turn}
              isLast={isLast}
              busy={state.running}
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
        {state.problem && <Problem {...state.problem} />}
      </main>
      <Composer state={state} input={input} />
      {state.session && <Controls {...state.session} />}
    </>
  );
}

render(<App />, document.getElementById("root")!);
