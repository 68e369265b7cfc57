// Draws the lists that take the place of the chat: the saved chats, the memory and the schedules.
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { BackgroundChat, PanelState } from "../src/shared/state";
import type { SessionSummary } from "../src/wire.generated";
import { post } from "./host";
import { escapeInvisible } from "./text";
import { Button, Icon, IconButton, Page } from "./widgets";

type Status = BackgroundChat["status"] | "current";
const STATUS_ICONS = {
  running: "loading",
  waiting: "bell-dot",
  finished: "check",
  interrupted: "debug-disconnect",
  current: "arrow-right",
};
const TYPING_PAUSE_MS = 150;

/** Returns the time for today, and the date for any earlier day. */
function formatUpdated(updated: string): string {
  const date = new Date(updated);
  const isToday = date.toDateString() === new Date().toDateString();
  return date.toLocaleString(undefined, isToday ? { timeStyle: "short" } : { dateStyle: "medium" });
}

function ChatRow({ id, title, updated, match, interrupted, status }: SessionSummary & { status?: Status }) {
  const [step, setStep] = useState<"renaming" | "deleting">();
  const titleField = useRef<HTMLInputElement>(null);
  useEffect(() => titleField.current?.select(), [step]);

  function onKeyDown(event: KeyboardEvent) {
    const typed = titleField.current?.value.trim();
    if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
    event.stopPropagation();
    if (event.key === "Enter" && typed) post({ type: "renameChat", id, title: typed });
    setStep(undefined);
  }

  if (step === "renaming") {
    return (
      <li>
        <input
          ref={titleField}
          type="text"
          aria-label="Title"
          maxLength={100}
          defaultValue={title}
          onKeyDown={onKeyDown}
        />
      </li>
    );
  }
  return (
    <li>
      <div class="stored-row">
        <button type="button" class="row" title={title} onClick={() => post({ type: "openChat", id })}>
          {status && (
            <span class="status" role="img" aria-label={status}>
              <Icon name={STATUS_ICONS[status]} spin={status === "running"} />
            </span>
          )}
          <span class="grow stored-title">{title}</span>
          <span class="muted summary">{formatUpdated(updated)}</span>
        </button>
        <IconButton icon="edit" label="Rename" onClick={() => setStep("renaming")} />
        <IconButton
          icon="markdown"
          label="Export as Markdown"
          onClick={() => post({ type: "exportChat", id })}
        />
        <IconButton icon="trash" label="Delete" onClick={() => setStep("deleting")} />
      </div>
      {interrupted && <p class="muted">This chat was cut off. Open it to go on.</p>}
      {match && <p class="muted stored-title">…{match}…</p>}
      {step === "deleting" && (
        <div class="buttons">
          <Button onClick={() => post({ type: "deleteChat", id })}>Delete for good</Button>
          <Button onClick={() => setStep(undefined)}>Keep</Button>
        </div>
      )}
    </li>
  );
}

export function ChatList({ state: { chatList, backgroundChats, session } }: { state: PanelState }) {
  const search = useRef<HTMLInputElement>(null);
  const searchTimer = useRef(0);
  useLayoutEffect(() => {
    search.current?.focus();
    return () => clearTimeout(searchTimer.current);
  }, []);
  const close = () => post({ type: "dismiss", what: "chatList" });

  function statusOf(id: string): Status | undefined {
    if (id === session?.session_id) return "current";
    return backgroundChats.find((chat) => chat.id === id)?.status;
  }

  function searchAfterPause(query: string): void {
    clearTimeout(searchTimer.current);
    searchTimer.current = window.setTimeout(() => post({ type: "listChats", query }), TYPING_PAUSE_MS);
  }

  /** The arrows move between the search and the chats, and Enter in the search opens the first. */
  function onKeyDown(event: KeyboardEvent): void {
    if (event.isComposing || !search.current) return;
    const rows = [...(event.currentTarget as Element).querySelectorAll<HTMLElement>("li button.row")];
    const stops = [search.current, ...rows];
    const index = stops.findIndex((stop) => stop === event.target);
    if (event.key === "Escape") close();
    if (event.key === "Enter" && index === 0 && chatList?.query === search.current.value) rows[0]?.click();
    if (index < 0 || (event.key !== "ArrowDown" && event.key !== "ArrowUp")) return;
    event.preventDefault();
    stops[event.key === "ArrowDown" ? index + 1 : index - 1]?.focus();
  }

  return (
    <section class="history" aria-label="History" onKeyDown={onKeyDown}>
      <div class="stored-row">
        <input
          ref={search}
          type="text"
          aria-label="Search chats"
          placeholder="Search chats"
          maxLength={200}
          onInput={(event) => searchAfterPause(event.currentTarget.value)}
        />
        <IconButton icon="close" label="Back to the chat" onClick={close} />
      </div>
      <ul>
        {chatList?.sessions.map((summary) => (
          <ChatRow key={summary.id} {...summary} status={statusOf(summary.id)} />
        ))}
      </ul>
      {!chatList?.sessions.length && (
        <p class="muted">{chatList?.query ? "No chats match." : "There are no saved chats yet."}</p>
      )}
    </section>
  );
}

const ENTRY_LISTS = {
  memory: { title: "Memory", emptyText: "The agent has saved no notes about this project." },
  schedules: { title: "Schedules", emptyText: "Nothing is scheduled. Ask the agent to schedule a prompt." },
};

export function EntryList({ kind, entries }: NonNullable<PanelState["entryList"]>) {
  const { title, emptyText } = ENTRY_LISTS[kind];
  return (
    <Page title={title} onClose={() => post({ type: "dismiss", what: "entryList" })}>
      <ul>
        {entries.map(({ id, text, detail }) => (
          <li key={id} class="entry">
            <div class="grow">
              <p class="detail">{escapeInvisible(text)}</p>
              <p class="muted attached">{detail}</p>
            </div>
            <IconButton
              icon="trash"
              label="Remove"
              onClick={() => post({ type: "removeEntry", params: { kind, remove: id } })}
            />
          </li>
        ))}
      </ul>
      {!entries.length && <p class="muted">{emptyText}</p>}
    </Page>
  );
}

const STATUSES_BY_URGENCY = ["waiting", "interrupted", "finished", "running"];
const STATUS_PHRASES = {
  waiting: "waits for you",
  finished: "has finished",
  running: "is working",
  interrupted: "was cut off",
};

/** Draws a line above the composer that leads to the most urgent of the background chats. */
export function BackgroundChats({ chats }: { chats: BackgroundChat[] }) {
  const urgency = ({ status }: BackgroundChat) => STATUSES_BY_URGENCY.indexOf(status);
  const [mostUrgent] = chats.toSorted((left, right) => urgency(left) - urgency(right));
  if (!mostUrgent) return null;
  const { id, status } = mostUrgent;
  return (
    <button type="button" class="row others" onClick={() => post({ type: "openChat", id })}>
      <Icon name={STATUS_ICONS[status]} spin={status === "running"} /> Another chat {STATUS_PHRASES[status]}
      {chats.length > 1 && <span class="muted">and {chats.length - 1} more</span>}
    </button>
  );
}
