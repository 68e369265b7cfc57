// Opens and closes the native diffs of a proposal under review.
import * as path from "node:path";
import * as vscode from "vscode";
import type { Chat } from "../chat/chat";
import { uriInFolder } from "../chat/chatFiles";
import type { Panel } from "../chat/panel";
import type { KeyboardFocus } from "../editor/keyboard";
import { nextPendingFile, pendingHunks } from "../shared/reviewProgress";
import type * as wire from "../wire.generated";
import { firstHunkToReview, linesOfHunk } from "./hunks";
import { type DiffSides, multiDiffTabs, showMultiDiff } from "./multiDiffs";
import { ProposalDocuments } from "./proposalDocuments";
import { proposalOf, proposalTabs, tabsOf, unsavedProposals } from "./proposalTabs";
import { BASE_SCHEME, parseVirtualUri, virtualUri } from "./virtualFiles";

/** For this long after a decision in a diff, the keyboard counts as being there. */
const DECIDING_MS = 2000;
const WHOLE_REVIEW_TITLE = "Proposed by Creor";

function startOfReview(file: wire.ReviewedFile): vscode.Range | undefined {
  const hunk = firstHunkToReview(file);
  if (!hunk) return undefined;
  const start = new vscode.Position(linesOfHunk(file, hunk).first, 0);
  return new vscode.Range(start, start);
}

/** A proposal is "live" while its review waits for the user, and "dead" after that or after a reload. */
export class Diffs implements vscode.Disposable {
  readonly documents: ProposalDocuments;
  /** This says whether the user is still waiting in the file in which they asked for an edit. */
  isAwaitedInPlace = (): boolean => false;
  private readonly subscription: vscode.Disposable;
  /** This maps each approval to the number of decisions that its tabs reflect. */
  private readonly decisionCounts = new Map<string, number>();
  private decidedInDiffAt = 0;
  private queue = Promise.resolve();

  constructor(
    private readonly chat: Chat,
    private readonly panel: Panel,
    private readonly keyboard: KeyboardFocus,
  ) {
    this.documents = new ProposalDocuments(chat);
    this.subscription = vscode.Disposable.from(
      this.documents,
      chat.onApproval((params) => this.enqueue(() => this.afterApprovalUpdate(params))),
      chat.onAction((action) => {
        const isOtherChat = action.type === "set" && action.values.approvals !== undefined;
        if (action.type === "approvalEnd") this.enqueue(() => this.afterApprovalEnd(action.id));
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

  /** Opens a file's diff at a line of its right side, which counts from 1. */
  async showProposalAt(approvalId: string, name: string, line: number): Promise<void> {
    const position = new vscode.Position(Math.max(line - 1, 0), 0);
    await this.showProposal(approvalId, name, { selection: new vscode.Range(position, position) });
  }

  /** Opens all the files of a review in one tab. */
  async showWholeReview(approvalId: string): Promise<void> {
    const approval = this.chat.state.approvals.find(({ id }) => id === approvalId);
    const sides: DiffSides[] = [];
    for (const { diff } of approval?.review ?? []) {
      const right = await this.documents.load(approvalId, diff.path);
      sides.push({
        file: uriInFolder(diff.path, this.chat.state),
        left: virtualUri(BASE_SCHEME, approvalId, diff.path),
        right,
      });
    }
    await showMultiDiff(WHOLE_REVIEW_TITLE, sides);
  }

  dispose(): void {
    this.subscription.dispose();
  }

  /** Runs one step at a time, so that a tab is never opened after it was meant to close. */
  private enqueue(work: () => Promise<void>): void {
    // A review may end while its texts are being fetched; the next step then closes its tabs.
    this.queue = this.queue.then(work).catch((error: unknown) => this.chat.backend.log.debug(String(error)));
  }

  private async afterApprovalUpdate({ approval, decisions }: wire.ApprovalParams): Promise<void> {
    if (this.decisionCounts.get(approval.id) === decisions) return;
    this.decisionCounts.set(approval.id, decisions);
    await this.documents.reload(approval);
    await this.advance();
  }

  private async afterApprovalEnd(approvalId: string): Promise<void> {
    this.decisionCounts.delete(approvalId);
    await this.closeDead();
  }

  /** Closes the tabs that have nothing left to decide, and shows the next file in their place. */
  private async advance(): Promise<void> {
    await this.closeDead();
    const decided = proposalTabs().filter(({ uri }) => this.documents.isLive(uri) && !this.isPending(uri));
    const inFront = decided.find(({ tab }) => tab.isActive);
    if (inFront) await this.showFileAfter(inFront.tab, inFront.uri);
    for (const { uri } of decided) await this.close(uri);
    await this.showFirstPending();
  }

  private async showFirstPending(): Promise<void> {
    const approval = this.chat.state.approvals.find(({ review }) => review.length);
    const file = approval?.files[0];
    if (!approval || !file) return;
    if (!this.panel.view?.visible && !this.chat.state.isEditingInPlace) return;
    if (proposalTabs().some(({ uri }) => this.documents.isLive(uri))) return;
    if (multiDiffTabs(WHOLE_REVIEW_TITLE).length) return;
    const uri = await this.documents.load(approval.id, file.path);
    if (this.isAwaitedInPlace()) await this.openDiff(uri, { viewColumn: vscode.ViewColumn.Active });
    else await this.openDiff(uri, { viewColumn: this.freeColumn(), preserveFocus: true });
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
    const { owner, name } = parseVirtualUri(right);
    const file = this.documents.reviewedFile(right);
    const selection = file ? startOfReview(file) : undefined;
    const files = this.chat.state.approvals.find(({ id }) => id === owner)?.review ?? [];
    let title = `${path.basename(name)} (proposed)`;
    if (file && files.length > 1) title += ` · ${files.indexOf(file) + 1} of ${files.length} files`;
    await vscode.commands.executeCommand("vscode.diff", virtualUri(BASE_SCHEME, owner, name), right, title, {
      preview: false,
      selection,
      ...options,
    });
  }

  private isPending(uri: vscode.Uri): boolean {
    const file = this.documents.reviewedFile(uri);
    return file !== undefined && pendingHunks(file).length > 0;
  }

  /** Opens the review's next undecided file in the group of a tab that is about to close. */
  private async showFileAfter(tab: vscode.Tab, uri: vscode.Uri): Promise<void> {
    const { owner, name } = parseVirtualUri(uri);
    const files = this.chat.state.approvals.find(({ id }) => id === owner)?.review ?? [];
    const next = nextPendingFile(files, name);
    if (!next) return;
    await this.showProposal(owner, next, {
      viewColumn: tab.group.viewColumn,
      preserveFocus: !this.hasKeyboard(tab),
    });
  }

  private hasKeyboard(tab: vscode.Tab): boolean {
    const isDeciding = Date.now() - this.decidedInDiffAt < DECIDING_MS;
    if (!isDeciding || this.keyboard.isInPanel) return false;
    return tab.isActive && tab.group.isActive;
  }

  /** Closes the tabs that belong to no waiting review, unless that would lose the user's text. */
  private async closeDead(): Promise<void> {
    const uris = [...proposalTabs().map(({ uri }) => uri), ...unsavedProposals()];
    const distinctUris = new Map(uris.map((uri) => [uri.toString(), uri])).values();
    for (const uri of distinctUris) {
      if (this.documents.isLive(uri)) continue;
      if (await this.documents.holdsOnlyCopy(uri)) await this.keepInSight(uri);
      else await this.close(uri);
    }
    const isReviewing = this.chat.state.approvals.some(({ review }) => review.length);
    if (!isReviewing) await vscode.window.tabGroups.close(multiDiffTabs(WHOLE_REVIEW_TITLE), true);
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
