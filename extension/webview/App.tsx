// Lays out the panel, and looks after its scrolling and its keyboard focus.
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import type { PanelState, Problem } from "../src/shared/state";
import { Board } from "./Board";
import { UndoOutcome } from "./Changes";
import { Composer } from "./Composer";
import { JobsContext } from "./contexts";
import { Controls } from "./Controls";
import { BackgroundChats, ChatList, EntryList } from "./History";
import { post, runCommand } from "./host";
import { Meter } from "./Meter";
import { ModelSetup } from "./ModelSetup";
import { TurnView } from "./TurnView";
import { usePanelState } from "./usePanelState";
import { Banner, Button, Icon } from "./widgets";

/** Within this distance of its end, the chat scrolls along with new content. */
const FOLLOW_PIXELS = 40;

function ProblemBanner({ message, fix }: Problem) {
  return (
    <Banner level={fix === "folder" ? "info" : "error"}>
      <p>{message}</p>
      <div class="buttons">
        {fix === "folder" && (
          <Button look="primary" onClick={() => runCommand("openFolder")}>
            Open folder
          </Button>
        )}
        {fix === "restart" && (
          <>
            <Button look="primary" onClick={() => runCommand("restart")}>
              Restart
            </Button>
            <Button onClick={() => runCommand("showLog")}>Show log</Button>
          </>
        )}
        {!fix && <Button onClick={() => post({ type: "dismiss", what: "problem" })}>Dismiss</Button>}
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

function needsModelSetup({ model, choosingModel, session }: PanelState): boolean {
  if (!model) return false;
  if (choosingModel) return true;
  return model.problem?.fix === "model" && !session?.settings.model;
}

function hasNothingToShow(state: PanelState): boolean {
  if (state.turns.length || needsModelSetup(state)) return false;
  const banner = state.problem ?? state.undo ?? state.reply;
  return !banner;
}

function ChatView({ state }: { state: PanelState }) {
  const { turns, model, approvals } = state;
  const lastIndex = turns.length - 1;
  const lastChangedIndex = turns.findLastIndex(
    ({ changes }) => changes && changes.restored_count < changes.file_count,
  );
  return (
    <>
      {hasNothingToShow(state) && <Welcome />}
      {state.earlierPageEnd > 0 && (
        <p class="ending">
          <Button look="link" onClick={() => post({ type: "showEarlier" })}>
            Show earlier messages
          </Button>
        </p>
      )}
      {turns.map((turn, index) => (
        <TurnView
          key={turn.id ?? "unstarted"}
          turn={turn}
          laterTurnCount={lastIndex - index}
          busy={state.running}
          hasChanges={index <= lastChangedIndex}
          approval={index === lastIndex ? approvals[0] : undefined}
        />
      ))}
      {state.undo && <UndoOutcome {...state.undo} />}
      {state.reply && (
        <Banner level="info">
          <p class="detail">{state.reply}</p>
        </Banner>
      )}
      {model && needsModelSetup(state) && <ModelSetup status={model} />}
    </>
  );
}

function MainView({ state }: { state: PanelState }) {
  if (state.chatList) return <ChatList state={state} />;
  if (state.entryList) return <EntryList {...state.entryList} />;
  return <ChatView state={state} />;
}

/** Keeps the chat scrolled to its end, until the user scrolls up. */
function useFollowScroll(state: PanelState) {
  const pane = useRef<HTMLElement>(null);
  const isFollowing = useRef(true);
  const showsChat = !state.chatList && !state.entryList;
  // Each of these needs the user's attention, so a change of one scrolls to the end again.
  const news = [
    state.turns.at(-1)?.id,
    state.approvals[0]?.id,
    state.undo,
    state.problem,
    state.reply,
    needsModelSetup(state),
    showsChat,
  ];

  useLayoutEffect(() => {
    isFollowing.current = true;
  }, news);
  useLayoutEffect(() => {
    if (!pane.current || !showsChat) return;
    if (isFollowing.current) pane.current.scrollTop = pane.current.scrollHeight;
  });

  function onScroll(): void {
    if (!pane.current) return;
    const { scrollHeight, scrollTop, clientHeight } = pane.current;
    isFollowing.current = scrollHeight - scrollTop - clientHeight < FOLLOW_PIXELS;
  }
  return { pane, onScroll };
}

const isNothingFocused = () => document.activeElement === document.body;

export function App() {
  const composerInput = useRef<HTMLTextAreaElement>(null);
  const state = usePanelState(focusMainField);
  const { pane, onScroll } = useFollowScroll(state);

  /** The model form and the search of the history come before the composer, if they are shown. */
  function focusMainField(): void {
    const field = document.querySelector<HTMLElement>(".setup select, .history input");
    (field ?? composerInput.current)?.focus();
  }

  useEffect(() => {
    window.addEventListener("focus", () => {
      if (isNothingFocused()) focusMainField();
    });
    if (document.hasFocus()) focusMainField();
  }, []);
  useLayoutEffect(() => {
    // A button that has just gone would leave the keyboard nowhere.
    const isKeyboardLost = document.hasFocus() && isNothingFocused();
    if (isKeyboardLost && getSelection()?.isCollapsed) composerInput.current?.focus();
  });

  return (
    <>
      <main ref={pane} aria-label="Chat" onScroll={onScroll}>
        <JobsContext.Provider value={state.jobs}>
          <MainView state={state} />
        </JobsContext.Provider>
        {state.problem && <ProblemBanner {...state.problem} />}
      </main>
      <Board {...state.board} jobs={state.jobs} />
      <BackgroundChats chats={state.backgroundChats} />
      <Composer state={state} input={composerInput} />
      {state.session && <Controls {...state.session} folderName={state.folderName} />}
      {state.meter && <Meter {...state.meter} />}
    </>
  );
}
