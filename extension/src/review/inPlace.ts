// Asks for an edit of the selected code without the panel, and has it reviewed in that editor.
import * as vscode from "vscode";
import type { Chat, SessionAction } from "../chat/chat";
import { moveToFolder } from "../chat/folders";
import type { Panel } from "../chat/panel";
import { send } from "../chat/sending";
import { activeFileEditor, folderOf } from "../editor/activeEditor";
import { toLspRange } from "../editor/lspTypes";
import type { Diffs } from "./diffs";

interface Request {
  document: vscode.TextDocument;
  range: vscode.Range;
  /** The document had this version when the user last gave an instruction. */
  version: number;
  hasProposal: boolean;
}

export class InPlaceEdits implements vscode.Disposable {
  private request?: Request;
  private readonly working = vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    backgroundColor: new vscode.ThemeColor("editor.wordHighlightBackground"),
  });
  private readonly label = vscode.window.createTextEditorDecorationType({
    after: {
      contentText: "Creor is editing…",
      margin: "0 0 0 2em",
      color: new vscode.ThemeColor("editorCodeLens.foreground"),
    },
  });
  private readonly subscription: vscode.Disposable;

  constructor(
    private readonly chat: Chat,
    private readonly panel: Panel,
    diffs: Diffs,
  ) {
    diffs.isAwaitedInPlace = () => this.isUserWaiting();
    this.subscription = vscode.Disposable.from(
      this.working,
      this.label,
      vscode.commands.registerCommand("creor.editInPlace", () => this.askAndSend()),
      chat.onSessionAction((change) => this.follow(change)),
      chat.onAction(({ type }) => type !== "event" && this.draw()),
      vscode.window.onDidChangeVisibleTextEditors(() => this.draw()),
    );
  }

  dispose(): void {
    this.subscription.dispose();
  }

  private get isActive(): boolean {
    return Boolean(this.chat.state.isEditingInPlace) && this.chat.state.running;
  }

  /** If the user has typed or gone elsewhere since, a diff that took the keyboard would get their keys. */
  private isUserWaiting(): boolean {
    if (!this.request || !this.isActive) return false;
    const { document, version } = this.request;
    return vscode.window.activeTextEditor?.document === document && document.version === version;
  }

  private async askAndSend(): Promise<void> {
    const editor = activeFileEditor();
    const earlier = this.isActive ? this.request : undefined;
    const isFollowUp = earlier !== undefined && (!editor || editor.document === earlier.document);
    const place = isFollowUp ? earlier : editor && { document: editor.document, range: editor.selection };
    if (!place) {
      void vscode.window.showInformationMessage(
        "Select some code in a saved file, and Creor can edit it in place.",
      );
      return;
    }
    void this.chat.open(); // The backend starts while the user types.
    const instruction = await vscode.window.showInputBox({
      title: isFollowUp ? "Creor: Refine the Edit" : "Creor: Edit in Place",
      placeHolder: isFollowUp ? "Say what should be different" : "Say what to change here",
      prompt: "You review the change before it reaches the file.",
    });
    if (!instruction?.trim()) return;
    const { document, range } = place;
    await this.chat.showingErrors(() => this.sendInstruction(instruction, { document, range }, isFollowUp));
    if (this.chat.state.problem) await this.panel.reveal();
  }

  private async sendInstruction(
    prompt: string,
    { document, range }: Pick<Request, "document" | "range">,
    isFollowUp: boolean,
  ): Promise<void> {
    const { chat } = this;
    await chat.connect();
    await moveToFolder(chat, folderOf(document.uri));
    // The edit must not steer other work, nor end the mode of a chat that only plans.
    const isChatFree = !chat.state.running && chat.state.session?.settings.mode === "agent";
    if (!isFollowUp && !isChatFree) await chat.switchTo(undefined, folderOf(document.uri));
    this.request = { document, range, version: document.version, hasProposal: false };
    chat.set({ isEditingInPlace: true });
    await send(chat, { prompt, uri: document.uri.toString(), range: toLspRange(range), inPlace: true });
  }

  private follow({ sessionId, action }: SessionAction): void {
    if (!this.request || sessionId !== this.chat.sessionId || !this.chat.state.isEditingInPlace) return;
    if (action.type === "approval" && action.approval.kind === "edit") this.request.hasProposal = true;
    if (action.type !== "event" || action.event.type !== "turn_end") return;
    // Without a proposal, only the panel can say why there is none.
    const needsPanel =
      action.event.error !== null || (action.event.reason === "done" && !this.request.hasProposal);
    this.request = undefined;
    this.chat.unset("isEditingInPlace");
    if (needsPanel && !this.panel.view?.visible) void this.panel.reveal();
  }

  private draw(): void {
    const shown = this.isActive && !this.request?.hasProposal ? this.request : undefined;
    for (const editor of vscode.window.visibleTextEditors) {
      const ranges = shown?.document === editor.document ? [shown.range] : [];
      editor.setDecorations(this.working, ranges);
      const lineEnds = ranges.map(({ start }) =>
        editor.document.validateRange(new vscode.Range(start.line, 0, start.line, Number.MAX_SAFE_INTEGER)),
      );
      editor.setDecorations(this.label, lineEnds);
    }
  }
}
