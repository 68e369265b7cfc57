// Lists, renames, forks, deletes and exports saved chats, and lists the memory and the schedules.
import * as vscode from "vscode";
import type { EntriesParams } from "../wire.generated";
import type { Chat } from "./chat";

let latestQuery = "";

export async function listChats(chat: Chat, query: string): Promise<void> {
  latestQuery = query;
  await chat.connect();
  const { sessions } = await chat.backend.request("creor/sessions", { folder: chat.folder, query });
  if (query === latestQuery) chat.showPage({ chatList: { query, sessions } });
}

export async function renameChat(chat: Chat, session_id: string, title: string): Promise<void> {
  await chat.backend.request("creor/rename", { session_id, title });
  await listChats(chat, latestQuery);
}

export async function deleteChat(chat: Chat, session_id: string): Promise<void> {
  await chat.backend.request("creor/delete", { session_id });
  await chat.forget(session_id);
  await listChats(chat, latestQuery);
}

/** Goes to a copy of the chat, which ends before a turn. That turn's message can be sent anew. */
export async function forkChat(chat: Chat, beforeTurn?: string, returnsMessage = false): Promise<void> {
  await chat.connect();
  const { sessionId, state } = chat;
  if (!sessionId || !state.turns.some(({ id }) => id)) {
    throw new Error("This chat has no messages yet, so there is nothing to fork.");
  }
  const fork = await chat.backend.request("creor/fork", { session_id: sessionId, before_turn: beforeTurn });
  await chat.switchTo(fork.session_id);
  chat.set({ reply: "This is a fork. The original is in the history, and both work on the same files." });
  const turn = state.turns.find(({ id }) => id === beforeTurn);
  if (turn && returnsMessage) {
    chat.set({ returnedMessage: { text: turn.prompt, images: turn.images.map(({ base64 }) => base64) } });
  }
}

/** Opens a chat as an unsaved Markdown document, which the user can save where they like. */
export async function exportChat(chat: Chat, session_id = chat.sessionId): Promise<void> {
  await chat.connect();
  const isEmpty = session_id === chat.sessionId && !chat.state.turns.length;
  if (!session_id || isEmpty) {
    throw new Error("This chat has no messages yet, so there is nothing to export.");
  }
  const { markdown } = await chat.backend.request("creor/export", { session_id });
  const document = await vscode.workspace.openTextDocument({ language: "markdown", content: markdown });
  await vscode.window.showTextDocument(document);
}

/** Shows the memory or the schedules. If `params.remove` names an entry, that is removed first. */
export async function listEntries(chat: Chat, params: EntriesParams): Promise<void> {
  await chat.connect();
  const { entries } = await chat.backend.request("creor/entries", { ...params, folder: chat.folder });
  chat.showPage({ entryList: { kind: params.kind, entries } });
}
