// Carries out the commands that decide a proposal in its diff. None accepts a hunk that was not seen.
import * as vscode from "vscode";
import type { Chat } from "../chat/chat";
import type * as wire from "../wire.generated";
import type { Diffs } from "./diffs";
import { goToNextHunk, visibleLines } from "./hunkNavigation";
import { linesOfHunk, visibleHunkNear, visibleHunks } from "./hunks";
import { editorOf, proposalOf } from "./proposalTabs";
import { parseVirtualUri, PROPOSAL_SCHEME } from "./virtualFiles";

/** A press that follows another within this time is a double click, or a key that is held down. */
const REPEAT_MS = 400;

export type Scope = "Hunk" | "File" | "All";

/** This is one use of a command, by a key, a lens or a code action. */
export interface Press {
  accept: boolean;
  scope: Scope;
  /** A lens or a code action names its file and its hunk. A key names neither. */
  uri?: vscode.Uri;
  hunkId?: string;
}

export class HunkCommands {
  private queue = Promise.resolve();
  private unfinishedPresses = 0;
  private pressedAt = 0;
  /** These hunks were on the screen at the last press that was not a repeat. */
  private seen = new Set<string>();

  constructor(
    private readonly chat: Chat,
    private readonly diffs: Diffs,
  ) {}

  /** Presses take turns, so that each one finds the diff as the one before has left it. */
  press(press: Press): Promise<void> {
    const isRepeat = this.isRepeat();
    this.pressedAt = Date.now();
    this.unfinishedPresses++;
    this.queue = this.queue.then(async () => {
      await this.chat.showingErrors(() => this.decide(press, isRepeat));
      this.unfinishedPresses--;
    });
    return this.queue;
  }

  /** A decision puts its undo lens under the pointer, where a double click would hit it. */
  async undecide(uri: vscode.Uri, hunkId: string): Promise<void> {
    if (this.isRepeat()) return;
    this.pressedAt = Date.now();
    this.seen.clear();
    const { owner, name } = parseVirtualUri(uri);
    const params = { approval_id: owner, path: name, hunk_id: hunkId };
    await this.chat.showingErrors(() => this.chat.backend.request("creor/undecide", params));
  }

  private isRepeat(): boolean {
    return this.unfinishedPresses > 0 || Date.now() - this.pressedAt < REPEAT_MS;
  }

  private async decide(press: Press, isRepeat: boolean): Promise<void> {
    await this.diffs.documents.settled();
    const { accept, scope } = press;
    const uri = press.uri?.scheme === PROPOSAL_SCHEME ? press.uri : activeProposal();
    if (uri && !this.diffs.documents.isLive(uri)) throw new Error("That proposal is no longer under review.");
    if (scope === "Hunk") {
      if (uri) await this.decideHunk(uri, press, isRepeat);
      return;
    }
    if (accept && isRepeat) return;
    this.seen.clear();
    if (uri) {
      const { owner, name } = parseVirtualUri(uri);
      await this.diffs.decide({ approval_id: owner, accept, path: scope === "File" ? name : undefined });
      return;
    }
    const approval = this.chat.state.approvals.find(({ kind }) => kind === "edit");
    if (approval && scope === "All") await this.diffs.decide({ approval_id: approval.id, accept });
  }

  private async decideHunk(uri: vscode.Uri, press: Press, isRepeat: boolean): Promise<void> {
    const file = this.diffs.documents.reviewedFile(uri);
    const editor = editorOf(uri);
    if (!file || !editor) return;
    const screen = visibleLines(editor);
    const keyOf = (id: string) => `${uri.toString()} ${id}`;
    if (!isRepeat) this.seen = new Set(visibleHunks(file, screen).map(({ id }) => keyOf(id)));

    const hunk = visibleHunkNear(file, screen, editor.selection.active.line);
    const hunkId = press.hunkId ?? hunk?.id;
    if (!hunkId) {
      goToNextHunk(file, editor, screen[0]?.first ?? 0);
      return;
    }
    const isUnseen = isRepeat && !this.seen.has(keyOf(hunkId));
    const isRejectionByKey = !press.accept && !press.hunkId;
    if (isUnseen && !isRejectionByKey) return;
    const { owner, name } = parseVirtualUri(uri);
    await this.diffs.decide({ approval_id: owner, accept: press.accept, path: name, hunk_id: hunkId });
    // After a click the view stays, since scrolling would put another lens under the pointer.
    if (hunk && !press.hunkId) this.moveOn(uri, file, hunk);
  }

  private moveOn(uri: vscode.Uri, before: wire.ReviewedFile, decided: wire.Hunk): void {
    const file = this.diffs.documents.reviewedFile(uri);
    const editor = editorOf(uri);
    if (file && editor) goToNextHunk(file, editor, linesOfHunk(before, decided).first);
  }
}

function activeProposal(): vscode.Uri | undefined {
  const tab = vscode.window.tabGroups.activeTabGroup.activeTab;
  const inTab = tab && proposalOf(tab);
  if (inTab) return inTab;
  const focused = vscode.window.activeTextEditor?.document.uri; // The tab may show several files.
  return focused?.scheme === PROPOSAL_SCHEME ? focused : undefined;
}
