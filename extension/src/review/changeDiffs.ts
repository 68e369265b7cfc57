// Shows what a turn or a whole chat has changed. The right side of each diff is the real file.
import * as path from "node:path";
import * as vscode from "vscode";
import type { Chat } from "../chat/chat";
import { uriInFolder } from "../chat/chatFiles";
import type { Texts } from "../wire.generated";
import { type DiffSides, showMultiDiff } from "./multiDiffs";
import { BASE_SCHEME, type VirtualFiles, virtualUri } from "./virtualFiles";

export class ChangeDiffs implements vscode.Disposable {
  private readonly subscription: vscode.Disposable;

  constructor(
    private readonly chat: Chat,
    private readonly files: VirtualFiles,
  ) {
    this.subscription = chat.onAction(({ type }) => {
      if (type === "changes" && chat.state.chatChanges) void chat.showingErrors(() => this.refreshList());
    });
  }

  async showFileOfTurn(turn: string, name: string, exists: boolean): Promise<void> {
    await this.showOne(await this.sidesInTurn(turn, name, exists));
  }

  async showTurn(turn: string): Promise<void> {
    const { files, kept_files } = await this.chat.backend.request("creor/changes", { turn });
    const all = [...files, ...kept_files].toSorted((one, other) => one.path.localeCompare(other.path));
    const sides = await Promise.all(
      all.map(({ path, kind }) => this.sidesInTurn(turn, path, kind !== "delete")),
    );
    await showMultiDiff("Changed in this turn", sides);
  }

  /** Shows the page that lists all that the chat has changed. */
  async showList(): Promise<void> {
    this.chat.showPage({ chatChanges: await this.fetchList() });
  }

  /** Opens the diff of one file that the chat has changed, or else of all of them. */
  async showChat(name?: string): Promise<void> {
    const { files } = await this.fetchList();
    const session_id = this.chat.sessionId ?? "";
    const sides = await Promise.all(
      files
        .filter(({ path }) => name === undefined || path === name)
        .map(async ({ path, kind }) => {
          const texts = await this.chat.backend.request("creor/chatFile", { session_id, path });
          return this.sidesOf(session_id, path, texts, kind !== "delete");
        }),
    );
    if (name !== undefined && sides[0]) await this.showOne(sides[0]);
    else await showMultiDiff("Changed in this chat", sides);
  }

  dispose(): void {
    this.subscription.dispose();
  }

  private async fetchList() {
    await this.chat.connect();
    await this.chat.settled();
    return this.chat.backend.request("creor/chatChanges", { session_id: this.chat.sessionId ?? "" });
  }

  private async refreshList(): Promise<void> {
    const chatChanges = await this.fetchList();
    if (this.chat.state.chatChanges) this.chat.set({ chatChanges });
  }

  private async sidesInTurn(turn: string, name: string, exists: boolean): Promise<DiffSides> {
    const texts = await this.chat.backend.request("creor/changedFile", { turn, path: name });
    return this.sidesOf(turn, name, texts, exists);
  }

  private sidesOf(owner: string, name: string, texts: Texts, exists: boolean): DiffSides {
    const file = uriInFolder(name, this.chat.state);
    // VS Code marks a file as renamed unless both sides have the same path.
    const left = virtualUri(BASE_SCHEME, owner, name).with({ path: file.path });
    this.files.set(left, texts.left);
    if (exists) return { file, left, right: file };
    const empty = virtualUri(BASE_SCHEME, "deleted", name).with({ path: file.path });
    this.files.set(empty, "");
    return { file, left, right: empty };
  }

  private async showOne({ file, left, right }: DiffSides): Promise<void> {
    const title = `${path.basename(file.fsPath)} (changed by Creor)`;
    await vscode.commands.executeCommand("vscode.diff", left, right, title);
  }
}
