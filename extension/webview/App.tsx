// Lays out the panel, and looks after its keyboard focus.
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import type { RefObject } from "preact";
import { openDraft, type PanelState, type Problem } from "../src/shared/state";
import type { Turn } from "../src/shared/timeline";
import { Board } from "./Board";
import { Card } from "./Card";
import { ChatChanges, UndoOutcome } from "./Changes";
import { Composer } from "./Composer";
import { EditedPlans, JobsContext, RewindPreview } from "./contexts";
import { Controls } from "./Controls";
import { useFollowScroll } from "./followScroll";
import { Help } from "./Help";
import { BackgroundChats, ChatList, EntryList } from "./History";
import { post, runCommand } from "./host";
import { Meter } from "./Meter";
import { ModelSetup } from "./ModelSetup";
import { SandboxProblem } from "./SandboxProblem";
import { Settings } from "./Settings";
import { TurnView } from "./TurnView";
import { usePanelState } from "./usePanelState";
import { Banner, Button, Icon } from "./widgets";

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

/** This stays for as long as a creor.json is broken, and no longer. */
function ConfigProblem({ message }: { message: string }) {
  return (
    <Banner level="error">
      <p class="detail">{message}</p>
      <div class="buttons">
        <Button onClick={() => runCommand("showSettings")}>Open settings</Button>
      </div>
    </Banner>
  );
}

function Loading() {
  return (
    <p class="muted welcome-loading" role="status">
      <Icon name="loading" spin /> Loading the chat…
    </p>
  );
}

function Welcome() {
  return (
    <div class="welcome">
      <Icon name="comment-discussion" />
      <h2>Ask Creor</h2>
      <p class="muted">You see each edit and command before it happens, and you can take it back.</p>
      <Button look="link" onClick={() => runCommand("getStarted")}>
        Get started
      </Button>
    </div>
  );
}

function needsModelSetup({ model, choosingModel, session }: PanelState): boolean {
  if (!model) return false;
  if (choosingModel) return true;
  return model.problem?.fix === "model" && !session?.settings.model;
}

function hasNothingToShow(state: PanelState): boolean {
  if (state.turns.length || state.approvals.length || needsModelSetup(state)) return false;
  const banner = state.problem ?? state.undo ?? state.reply ?? state.session?.config_problem;
  return !banner;
}

/** Returns, for each turn, the ID of the next one that has started. */
function idsOfNextTurns(turns: Turn[]): (string | undefined)[] {
  const ids = [];
  let nextId: string | undefined;
  for (const { id } of turns.toReversed()) {
    ids.push(nextId);
    nextId = id ?? nextId;
  }
  return ids.reverse();
}

function ChatView({ state }: { state: PanelState }) {
  const { turns, model, approvals } = state;
  const lastIndex = turns.length - 1;
  const configProblem = state.session?.config_problem;
  const nextTurnIds = idsOfNextTurns(turns);
  const lastChangedIndex = turns.findLastIndex(
    ({ changes }) => changes && changes.restored_count < changes.file_count,
  );
  const hasDraftWork = Boolean(openDraft(state.board)?.summary?.file_count);
  return (
    <>
      {hasNothingToShow(state) && <Welcome />}
      {!turns.length && state.session && <SandboxProblem {...state.session} />}
      {state.earlierPageEnd > 0 && (
        <p class="ending">
          <Button look="link" onClick={() => post({ type: "showEarlier" })}>
            Show earlier messages
          </Button>
        </p>
      )}
      {turns.map((turn, index) => (
        <TurnView
          key={turn.id ?? `unstarted ${index}`}
          turn={turn}
          laterTurnCount={lastIndex - index}
          nextTurnId={nextTurnIds[index]}
          busy={state.running}
          hasChanges={hasDraftWork || index <= lastChangedIndex}
          approval={index === lastIndex ? approvals[0] : undefined}
        />
      ))}
      {!turns.length && approvals[0] && <Card key={approvals[0].id} approval={approvals[0]} />}
      {state.undo && <UndoOutcome {...state.undo} />}
      {state.reply && (
        <Banner level="info">
          <p class="detail">{state.reply}</p>
        </Banner>
      )}
      {configProblem && turns.at(-1)?.end?.error?.message !== configProblem && (
        <ConfigProblem message={configProblem} />
      )}
      {model && needsModelSetup(state) && (
        <ModelSetup status={model} saved={state.savedProviders ?? {}} test={state.connectionTest} />
      )}
    </>
  );
}

function MainView({ state }: { state: PanelState }) {
  if (state.isLoading) return <Loading />;
  if (state.overview) return <Settings overview={state.overview} model={state.session?.model} />;
  if (state.chatChanges) return <ChatChanges {...state.chatChanges} />;
  if (state.showsHelp) return <Help commands={state.session?.commands ?? []} />;
  if (state.chatList) return <ChatList state={state} />;
  if (state.entryList) return <EntryList {...state.entryList} />;
  return <ChatView state={state} />;
}

const isNothingFocused = () => document.activeElement === document.body;

interface LayoutProps {
  state: PanelState;
  composerInput: RefObject<HTMLTextAreaElement | null>;
}

function Layout({ state, composerInput }: LayoutProps) {
  const { pane, isAway, onScroll, jumpToLatest } = useFollowScroll(state);
  return (
    <>
      <main ref={pane} aria-label="Chat" onScroll={onScroll}>
        <JobsContext.Provider value={state.jobs}>
          <EditedPlans.Provider value={state.editedPlans}>
            <RewindPreview.Provider value={state.rewindPreview}>
              <MainView state={state} />
            </RewindPreview.Provider>
          </EditedPlans.Provider>
        </JobsContext.Provider>
        {state.problem && <ProblemBanner {...state.problem} />}
      </main>
      <div class="jump">
        {isAway && (
          <button type="button" class="secondary harmless" onClick={jumpToLatest}>
            <Icon name="arrow-down" /> {state.approvals.length ? "A card waits for you" : "Jump to latest"}
          </button>
        )}
      </div>
      <Board {...state.board} jobs={state.jobs} isReviewing={state.approvals.some(({ draft }) => draft)} />
      <BackgroundChats chats={state.backgroundChats} />
      <Composer state={state} input={composerInput} />
      {state.session && <Controls {...state.session} folderName={state.folderName} />}
      {state.meter && <Meter {...state.meter} />}
    </>
  );
}

export function App() {
  const composerInput = useRef<HTMLTextAreaElement>(null);
  const state = usePanelState(focusMainField);

  /** The model form, the search of the history and a page come before the composer. */
  function focusMainField(): void {
    const field = document.querySelector<HTMLElement>(".setup select, .history input, .page");
    if (!field?.contains(document.activeElement)) (field ?? composerInput.current)?.focus();
  }

  useEffect(() => {
    window.addEventListener("focus", () => {
      if (isNothingFocused()) focusMainField();
    });
  }, []);
  useLayoutEffect(() => {
    // A button that has just gone would leave the keyboard nowhere.
    const isKeyboardLost = document.hasFocus() && isNothingFocused();
    if (isKeyboardLost && getSelection()?.type !== "Range") focusMainField();
  });
  return state ? <Layout state={state} composerInput={composerInput} /> : null;
}
