// Sends a message to the backend, along with what its @-mentions need from the editor.
import { problemsByFile } from "../editor/problems";
import { terminalOutput } from "../editor/terminal";
import { asUnsent, PAGES, slashCommandIn, type UnsentMessage } from "../shared/state";
import { withoutPlaceholder } from "../shared/timeline";
import type { ChatArguments } from "../wire.generated";
import { type Chat, RECORDS_PER_PAGE } from "./chat";

const MAX_SHOWN_ITEMS = 3 * RECORDS_PER_PAGE;
const UNDO_OR_REDO = /^\/(un|re)do\b/i;

interface ChatAnswer {
  sessionId: string;
  /** A slash command that starts no turn answers with this text, which may be empty. */
  reply?: string;
}

/** A mention counts at the start of the prompt, and after white space or an opening bracket. */
function mentions(prompt: string, name: string): boolean {
  return new RegExp(`(?<![^\\s([])@${name}\\b`).test(prompt);
}

function withEditorContext(chat: Chat, message: ChatArguments): ChatArguments {
  return {
    ...message,
    sessionId: chat.sessionId,
    folder: chat.folder,
    problems: mentions(message.prompt, "problems") ? problemsByFile() : null,
    terminal: mentions(message.prompt, "terminal") ? terminalOutput() : null,
  };
}

function isTooLongToShow({ state }: Chat): boolean {
  const itemCount = state.turns.reduce((count, turn) => count + turn.items.length + 1, 0);
  return itemCount > MAX_SHOWN_ITEMS;
}

function removePlaceholderTurn(chat: Chat): void {
  chat.set({ running: false, turns: withoutPlaceholder(chat.state.turns) });
}

async function deliver(chat: Chat, message: ChatArguments): Promise<void> {
  // Going back to the last page of a long chat keeps the panel fast.
  if (!chat.state.running && isTooLongToShow(chat)) await chat.reloadHistory();
  const command = slashCommandIn(message.prompt, chat.state.session);
  const startsTurn = !chat.state.running && command?.starts_turn !== false;
  chat.unset(...PAGES, "rewindPreview");
  if (startsTurn) chat.dispatch({ type: "sent", message });

  const { sessionId } = chat;
  let answer: ChatAnswer;
  try {
    answer = await chat.backend.command<ChatAnswer>("creor.chat", withEditorContext(chat, message));
  } catch (error) {
    if (startsTurn) removePlaceholderTurn(chat);
    throw error;
  }
  if (sessionId && sessionId !== chat.sessionId) return; // The user has switched to another chat.

  const isAnswered = typeof answer.reply === "string";
  if (isAnswered) {
    if (startsTurn) removePlaceholderTurn(chat);
    if (UNDO_OR_REDO.test(message.prompt) && !chat.state.running) await chat.reloadHistory();
    chat.set({ reply: answer.reply }, { unset: ["problem"] });
  }
  if (startsTurn && !isAnswered) chat.set({ chatId: answer.sessionId });
  if (!startsTurn && !isAnswered) chat.unset("problem");
  await chat.setSessionId(answer.sessionId);
}

/** Sends a message. If that fails, the message goes back into the composer. */
export async function send(chat: Chat, message: ChatArguments): Promise<void> {
  try {
    await chat.connect();
    await chat.settled();
    await deliver(chat, message);
  } catch (error) {
    chat.set({ returnedMessage: asUnsent(message) });
    throw error;
  }
}

/** Takes a queued message back. If it is given as `returned`, it goes into the composer. */
export async function withdraw(chat: Chat, id: string, returned?: UnsentMessage): Promise<void> {
  await chat.backend.request("creor/withdraw", { session_id: chat.sessionId ?? "", id });
  if (returned) chat.set({ returnedMessage: returned });
}
