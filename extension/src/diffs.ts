// Opens and closes native diffs: of a proposal under review, and of what a turn changed.
import * as path from "node:path";
import * as vscode from "vscode";
import type { Chat } from "./chat";
import { folderPath } from "./focus";
import { pendingHunks, rangeOfHunk } from "./hunks";
import type { Keyboard } from "./keyboard";
import type { Panel } from "./panel";
import { ProposalDocuments } from "./proposalDocuments";
import { BASE, parseVirtual, virtualUri } from "./proposals";
import { proposalOf, proposalTabs, tabsOf, unsavedProposals } from "./proposalTabs";
import type * as wire from "./wire.generated";

/** For this long after a decision in a diff, the keyboard counts as being there. */
const DECIDING_MS = 2000;

export class Diffs implements vscode.Disposable {
  readonly documents: ProposalDocuments;
  private readonly subscription: vscode.Disposable;
  /** By approval, the number of decisions that the tabs reflect. */
  private readonly decisionCounts = new Map<string, number>();
  private decidedInDiffAt = 0;
  private queue = Promise.resolve();

  constructor(
    private readonly chat: Chat,
    private readonly panel: Panel,
    private readonly keyboard: Keyboard,
  ) {
    this.documents = new ProposalDocuments(chat);
    this.subscription = vscode.Disposable.from(
      this.documents,
      chat.onApproval((params) => this.enqueue(() => this.follow(params))),
      chat.onAction((action) => {
        const isOtherChat = action.type === "set" && !!action.values.approvals;
        if (action.type === "approvalEnd") this.enqueue(() => this.afterEnd(action.id));
        if (isOtherChat) this.enqueue(() => this.advance());
      }),
      panel.onVisibility(() => this.enqueue(() => this.showFirstPending())),
      // VS Code restores the unsaved tabs of the last window at any time after the start.
      vscode.window.tabGroups.onDidChangeTabs(({ opened }) => {
        if (opened.some(proposalOf)) this.enqueue(() => this.closeDead());
      }),
    );
    this.enqueue(() => this.closeDead());
  }

  /** Sends a decision that was made in a diff, and resolves once the tabs reflect it. */
  async decide(params: wire.DecideParams): Promise<void> {
    this.decidedInDiffAt = Date.now();
    await this.chat.backend.request("creor/decide", params);
    await this.queue;
  }

  /** Opens a file's diff at its first conflict, or else at its first undecided hunk. */
  async showProposal(
    approvalId: string,
    name: string,
    options: vscode.TextDocumentShowOptions = {},
  ): Promise<void> {
    await this.openDiff(await this.documents.load(approvalId, name), options);
  }

  async showChange(turn: string, name: string, exists: boolean): Promise<void> {
    const texts = await this.chat.backend.request("creor/changedFile", { turn, path: name });
    const [left, gone] = [virtualUri(BASE, turn, name), virtualUri(BASE, "deleted", name)];
    this.documents.files.set(left, texts.left);
    this.documents.files.set(gone, "");
    const right = exists ? vscode.Uri.file(path.resolve(folderPath(this.chat.state), name)) : gone;
    await vscode.commands.executeCommand(
      "vscode.diff",
      left,
      right,
      `${path.basename(name)} (changed by Creor)`,
    );
  }

  dispose(): void {
    this.subscription.dispose();
  }

  /** One at a time, so that a tab is never opened after it was meant to close. */
  private enqueue(work: () => Promise<void>): void {
    // A review may end while its texts are being fetched; the next step then closes its tabs.
    this.queue = this.queue.then(work).catch((error: unknown) => this.chat.backend.log.debug(String(error)));
  }

  private async follow({ approval, decisions }: wire.ApprovalParams): Promise<void> {
    if (this.decisionCounts.get(approval.id) === decisions) return;
    this.decisionCounts.set(approval.id, decisions);
    await this.documents.reload(approval);
    await this.advance();
  }

  private async afterEnd(approvalId: string): Promise<void> {
    this.decisionCounts.delete(approvalId);
    await this.closeDead();
  }

  /** Closes the tabs that have nothing left to decide, and shows the next file in their place. */
  private async advance(): Promise<void> {
    await this.closeDead();
    const decided = proposalTabs().filter(({ uri }) => this.documents.isLive(uri) && !this.isPending(uri));
    const inFront = decided.find(({ tab }) => tab.isActive);
    const next = inFront && this.pendingFileAfter(inFront.uri);
    if (inFront && next) {
      await this.showProposal(parseVirtual(inFront.uri).owner, next, {
        viewColumn: inFront.tab.group.viewColumn,
        preserveFocus: !this.hasKeyboard(inFront.tab),
      });
    }
    for (const { uri } of decided) await this.close(uri);
    await this.showFirstPending();
  }

  private async showFirstPending(): Promise<void> {
    const approval = this.chat.state.approvals.find(({ review }) => review.length);
    const file = approval?.files[0];
    if (!approval || !file || !this.panel.view?.visible) return;
    if (proposalTabs().some(({ uri }) => this.documents.isLive(uri))) return;
    const uri = await this.documents.load(approval.id, file.path);
    await this.openDiff(uri, { viewColumn: this.freeColumn(), preserveFocus: true });
  }

  /**
   * A tab that covered the editor that the user writes in would get their keys. So one opens in
   * the active group only if that is empty, or if the keyboard is known to be in the panel.
   */
  private freeColumn(): vscode.ViewColumn {
    const mayCover = this.keyboard.isInPanel || !vscode.window.tabGroups.activeTabGroup.activeTab;
    return mayCover ? vscode.ViewColumn.Active : vscode.ViewColumn.Beside;
  }

  private async openDiff(right: vscode.Uri, options: vscode.TextDocumentShowOptions): Promise<void> {
    const { owner, name } = parseVirtual(right);
    const file = this.documents.reviewedFile(right);
    const hunks = file ? pendingHunks(file) : [];
    const first = hunks.find(({ id }) => file?.conflicts.includes(id)) ?? hunks[0];
    const start = file && first && rangeOfHunk(file, first).start;
    await vscode.commands.executeCommand(
      "vscode.diff",
      virtualUri(BASE, owner, name),
      right,
      `${path.basename(name)} (proposed)`,
      { preview: false, selection: start && new vscode.Range(start, start), ...options },
    );
  }

  private isPending(uri: vscode.Uri): boolean {
    const file = this.documents.reviewedFile(uri);
    return file !== undefined && pendingHunks(file).length > 0;
  }

  private pendingFileAfter(uri: vscode.Uri): string | undefined {
    const { owner, name } = parseVirtual(uri);
    const files = this.chat.state.approvals.find(({ id }) => id === owner)?.review ?? [];
    const index = files.findIndex(({ diff }) => diff.path === name);
    const inOrder = [...files.slice(index + 1), ...files.slice(0, index)];
    return inOrder.find((file) => pendingHunks(file).length)?.diff.path;
  }

  private hasKeyboard(tab: vscode.Tab): boolean {
    const isDeciding = Date.now() - this.decidedInDiffAt < DECIDING_MS;
    return isDeciding && !this.keyboard.isInPanel && tab.isActive && tab.group.isActive;
  }

  /** Closes the tabs that belong to no waiting review, unless that would lose the user's text. */
  private async closeDead(): Promise<void> {
    const uris = [...proposalTabs().map(({ uri }) => uri), ...unsavedProposals()];
    for (const uri of new Map(uris.map((each) => [each.toString(), each])).values()) {
      if (this.documents.isLive(uri)) continue;
      if (await this.documents.holdsOnlyCopy(uri)) await this.keepInSight(uri);
      else await this.close(uri);
    }
  }

  /** Shows the text by itself, since the left side of its diff has gone with the last window. */
  private async keepInSight(uri: vscode.Uri): Promise<void> {
    void this.chat.open(); // The backend may have stored the review, and this text with it.
    const diffTabs = () => tabsOf(uri).filter(({ input }) => input instanceof vscode.TabInputTextDiff);
    if (tabsOf(uri).length === diffTabs().length) {
      const viewColumn = diffTabs()[0]?.group.viewColumn ?? this.freeColumn();
      await vscode.window.showTextDocument(uri, { viewColumn, preview: false, preserveFocus: true });
    }
    await vscode.window.tabGroups.close(diffTabs(), true);
  }

  private async close(uri: vscode.Uri): Promise<void> {
    const preserveFocus = !tabsOf(uri).some((tab) => this.hasKeyboard(tab));
    await this.documents.markAsSaved(uri);
    await vscode.window.tabGroups.close(tabsOf(uri), preserveFocus);
    this.documents.forget(uri);
  }
}
