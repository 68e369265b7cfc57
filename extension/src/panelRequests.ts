// Passes each request of the webview on to the code that carries it out.
import * as vscode from "vscode";
import type { Chat } from "./chat/chat";
import { existingFiles, showPlace } from "./chat/chatFiles";
import { complete } from "./chat/completions";
import { deleteChat, exportChat, listChats, listEntries, renameChat } from "./chat/history";
import type { JobTerminals } from "./chat/jobTerminals";
import { saveModel } from "./chat/modelPicker";
import type { Panel } from "./chat/panel";
import { send } from "./chat/sending";
import { undo } from "./chat/undo";
import type { Commands } from "./commands";
import { selectionArguments } from "./editor/activeEditor";
import type { KeyboardFocus } from "./editor/keyboard";
import type { Diffs } from "./review/diffs";
import { mayOpenAddress } from "./shared/jobs";
import type { PanelRequest } from "./shared/messages";

interface Handlers {
  chat: Chat;
  panel: Panel;
  diffs: Diffs;
  keyboard: KeyboardFocus;
  commands: Commands;
  jobTerminals: JobTerminals;
}

export async function handlePanelRequest(
  request: PanelRequest,
  { chat, panel, diffs, keyboard, commands, jobTerminals }: Handlers,
): Promise<unknown> {
  switch (request.type) {
    case "run":
      if (request.command === "openFolder") return vscode.commands.executeCommand("vscode.openFolder");
      return commands[request.command]();
    case "send":
      if (!request.attachSelection) return send(chat, request.message);
      return send(chat, { ...selectionArguments(), ...request.message });
    case "answer":
      return chat.backend.request("creor/answer", request.params);
    case "decide":
      return chat.backend.request("creor/decide", request.params);
    case "undecide":
      return chat.backend.request("creor/undecide", request.params);
    case "returnToComposer":
      return chat.set({ returnedMessage: { text: request.text } });
    case "keyboard":
      return keyboard.update(request.isInPanel, request.leftForPalette ?? false);
    case "keep":
    case "putBack":
    case "takeBack": {
      const changes = await chat.backend.request(`creor/${request.type}`, request.params);
      return chat.dispatch({ type: "changes", changes });
    }
    case "undo":
      return undo(chat, request.request, request.editedPrompt);
    case "complete":
      return complete(chat, request.word);
    case "saveModel":
      return saveModel(chat, request.form);
    case "dismiss":
      if (request.what === "model") return chat.set({ choosingModel: false });
      return chat.unset(request.what);
    case "showProposal":
      return diffs.showProposal(request.approvalId, request.path);
    case "showChange":
      return diffs.showChange(request.turn, request.path, request.exists);
    case "showPlace":
      return showPlace(request, chat.state);
    case "showJobLog":
      return jobTerminals.show(request.jobId);
    case "openJobAddress":
      if (!mayOpenAddress(chat.state.jobs, request.url)) throw new Error("No job serves that address now.");
      // In a remote window, VS Code forwards the port of a local address before it opens it.
      return vscode.env.openExternal(vscode.Uri.parse(request.url, true));
    case "findPaths":
      await chat.settled();
      return panel.post({
        type: "paths",
        existing: await existingFiles(request.paths, chat.state),
      });
    case "removeEntry":
      return listEntries(chat, request.params);
    case "showEarlier":
      return chat.showEarlierPage();
    case "listChats":
      return listChats(chat, request.query);
    case "openChat":
      return chat.switchTo(request.id);
    case "renameChat":
      return renameChat(chat, request.id, request.title);
    case "deleteChat":
      return deleteChat(chat, request.id);
    case "exportChat":
      return exportChat(chat, request.id);
  }
}
