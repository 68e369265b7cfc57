// Undoes or redoes a turn, or rewinds the chat to before one of its messages.
import type { UndoRequest } from "../shared/state";
import type { UndoReport } from "../wire.generated";
import type { Chat } from "./chat";
import { followRenames } from "./chatFiles";
import { send } from "./sending";

function requestUndo(chat: Chat, request: UndoRequest): Promise<UndoReport> {
  if (request.method === "creor/replay") return chat.backend.request(request.method, request.params);
  return chat.backend.request(request.method, { ...request.params, session_id: chat.sessionId ?? "" });
}

export async function previewRewind(chat: Chat, turn: string): Promise<void> {
  chat.unset("rewindPreview");
  const params = { session_id: chat.sessionId ?? "", turn };
  chat.set({ rewindPreview: { turn, ...(await chat.backend.request("creor/previewRewind", params)) } });
}

/**
 * Carries out the request. If that rewinds the chat, `editedPrompt` is sent in place of the removed
 * message. Text that is not sent goes back into the composer, so that it is never lost.
 */
export async function undo(chat: Chat, request: UndoRequest, editedPrompt?: string): Promise<void> {
  const turnId = request.method === "creor/unrewind" ? undefined : request.params.turn;
  const rewindsChat = request.method === "creor/rewind" && request.params.conversation;
  let unsentText = editedPrompt;
  try {
    await chat.connect();
    const originalPrompt = chat.state.turns.find(({ id }) => id === turnId)?.prompt;
    const report = await requestUndo(chat, request);
    await chat.reloadHistory();
    await followRenames(chat.state, report.renames);
    const wasRewound = report.done && rewindsChat;
    if (wasRewound && editedPrompt) {
      unsentText = undefined; // If sending fails, `send` returns the text itself.
      await send(chat, { prompt: editedPrompt, resends: turnId });
      return;
    }
    if (wasRewound) unsentText = originalPrompt;
    chat.set({ undo: { request, report } }, { unset: ["problem"] });
  } finally {
    if (unsentText) chat.set({ returnedMessage: { text: unsentText } });
  }
}
