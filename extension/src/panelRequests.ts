// Passes each request of the webview on to the code that carries it out.
import * as vscode from "vscode";
import { attach } from "./chat/attachments";
import type { Chat } from "./chat/chat";
import { existingFiles, openUri, showPlace } from "./chat/chatFiles";
import { useCode } from "./chat/codeBlocks";
import { complete } from "./chat/completions";
import { discardDraft, openDraftTerminal } from "./chat/drafts";
import { deleteChat, exportChat, forkChat, listChats, listEntries, renameChat } from "./chat/history";
import type { JobTerminals } from "./chat/jobTerminals";
import { saveModel, testModel } from "./chat/modelPicker";
import type { Panel } from "./chat/panel";
import { send, withdraw } from "./chat/sending";
import type { SettingsPage } from "./chat/settingsPage";
import { previewRewind, undo } from "./chat/undo";
import type { Commands } from "./commands";
import { withSelection } from "./editor/activeEditor";
import type { KeyboardFocus } from "./editor/keyboard";
import type { Picker } from "./editor/picker";
import type { ChangeDiffs } from "./review/changeDiffs";
import type { Diffs } from "./review/diffs";
import type { PlanDocuments } from "./review/planDocuments";
import { mayOpenAddress } from "./shared/jobs";
import type { PanelRequest } from "./shared/messages";

interface Handlers {
  chat: Chat;
  panel: Panel;
  diffs: Diffs;
  changeDiffs: ChangeDiffs;
  plans: PlanDocuments;
  settingsPage: SettingsPage;
  picker: Picker;
  keyboard: KeyboardFocus;
  commands: Commands;
  jobTerminals: JobTerminals;
}

export async function handlePanelRequest(
  request: PanelRequest,
  {
    chat,
    panel,
    diffs,
    changeDiffs,
    plans,
    settingsPage,
    picker,
    keyboard,
    commands,
    jobTerminals,
  }: Handlers,
): Promise<unknown> {
  switch (request.type) {
    case "run":
      if (request.command === "openFolder") return vscode.commands.executeCommand("vscode.openFolder");
      if (request.command === "nextChange") return vscode.commands.executeCommand("creor.nextChange");
      return commands[request.command]();
    case "send":
      if (!request.attachSelection) return send(chat, request.message);
      return send(chat, withSelection(request.message));
    case "withdraw":
      return withdraw(chat, request.id, request.returned);
    case "attach":
      return attach(
        chat,
        request.uris.map((uri) => vscode.Uri.parse(uri, true)),
      );
    case "useCode":
      return useCode(chat, request.action, request.code, request.language);
    case "answer":
      await chat.backend.request("creor/answer", request.params);
      return plans.markAsSaved();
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
    case "previewRewind":
      return previewRewind(chat, request.turn);
    case "fork":
      return forkChat(chat, request.beforeTurn, request.returnsMessage);
    case "openPlan":
      return plans.open(request.plan);
    case "implementPlan":
      return plans.implement(request.plan);
    case "trust":
      return settingsPage.trust(request.digest);
    case "revoke":
      return settingsPage.revoke(request.id);
    case "restartServer":
      return settingsPage.restartServer(request.name);
    case "complete":
      return complete(chat, request.word);
    case "saveModel":
      return saveModel(chat, request.form);
    case "testModel":
      return testModel(chat, request.form);
    case "dismiss":
      if (request.what === "model") return chat.set({ choosingModel: false });
      return chat.unset(request.what);
    case "showProposal":
      if (request.line) return diffs.showProposalAt(request.approvalId, request.path, request.line);
      return diffs.showProposal(request.approvalId, request.path);
    case "showWholeReview":
      return diffs.showWholeReview(request.approvalId);
    case "showChange":
      return changeDiffs.showFileOfTurn(request.turn, request.path, request.exists);
    case "showTurnDiffs":
      return changeDiffs.showTurn(request.turn);
    case "showChatDiffs":
      return changeDiffs.showChat(request.path);
    case "showPlace":
      return showPlace(chat, picker, request);
    case "openUri":
      return openUri(vscode.Uri.parse(request.uri, true));
    case "openDraftTerminal":
      return openDraftTerminal(chat, request.id);
    case "discardDraft":
      return discardDraft(chat, request.id);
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
        existing: await existingFiles(chat, request.paths),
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
