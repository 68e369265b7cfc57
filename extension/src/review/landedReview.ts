// Lets the user go through the edits that landed without a review, in the real files.
import * as path from "node:path";
import * as vscode from "vscode";
import type { Chat } from "../chat/chat";
import { folderPath, uriInFolder } from "../chat/chatFiles";
import { adjacentHunk, type LandedHunk, landedHunks, lastLineOf, openFiles } from "../shared/landedHunks";
import type { ChangeDiffs } from "./changeDiffs";
import { visibleLines } from "./hunkNavigation";
import { LandedDecorations } from "./landedDecorations";

const TYPING_PAUSE_MS = 250;
/** A second click within this time would hit the lens that has moved under the pointer. */
const DOUBLE_CLICK_MS = 400;

type Method = "creor/keep" | "creor/takeBack";

export class LandedReview implements vscode.Disposable {
  private hunks: LandedHunk[] = [];
  private readonly decorations = new LandedDecorations();
  private readonly lensesChanged = new vscode.EventEmitter<void>();
  private readonly subscription: vscode.Disposable;
  /** The user has typed in these files since their hunks were fetched. */
  private readonly staleNames = new Set<string>();
  private typingTimer?: NodeJS.Timeout;
  private decidedAt = 0;
  private isDeciding = false;

  constructor(
    private readonly chat: Chat,
    changeDiffs: ChangeDiffs,
  ) {
    const commands: Record<string, (hunk?: LandedHunk) => Promise<void>> = {
      keepChange: (hunk) => this.decideHunk("creor/keep", hunk),
      undoChange: (hunk) => this.decideHunk("creor/takeBack", hunk),
      keepFileChanges: () => this.decideFile("creor/keep"),
      undoFileChanges: () => this.decideFile("creor/takeBack"),
      nextChange: (from) => this.go("next", from),
      previousChange: (from) => this.go("previous", from),
      compareChange: async (hunk) => hunk && changeDiffs.showFileOfTurn(hunk.turn, hunk.path, true),
    };
    const register = ([name, run]: [string, (hunk?: LandedHunk) => Promise<void>]) =>
      vscode.commands.registerCommand(`creor.${name}`, (given?: LandedHunk | vscode.Uri) =>
        chat.showingErrors(() => run(given instanceof vscode.Uri ? undefined : given)),
      );
    this.subscription = vscode.Disposable.from(
      this.decorations,
      ...Object.entries(commands).map(register),
      chat.onAction((action) => {
        const isOtherChat = action.type === "set" && (action.values.turns ?? action.values.session);
        if (action.type === "changes" || action.type === "history" || isOtherChat) this.update();
      }),
      vscode.window.onDidChangeVisibleTextEditors(() => this.draw()),
      vscode.window.onDidChangeActiveTextEditor(() => this.draw()),
      vscode.workspace.onDidOpenTextDocument((document) => this.markAsStale(document)),
      vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
        if (contentChanges.length) this.markAsStale(document);
      }),
      vscode.languages.registerCodeLensProvider(
        { scheme: "file" },
        {
          onDidChangeCodeLenses: this.lensesChanged.event,
          provideCodeLenses: (document) => this.lensesFor(document),
        },
      ),
    );
  }

  dispose(): void {
    clearTimeout(this.typingTimer);
    this.subscription.dispose();
  }

  private nameOf({ uri }: vscode.TextDocument): string {
    if (uri.scheme !== "file") return "";
    return path.relative(folderPath(this.chat.state), uri.fsPath).replaceAll(path.sep, "/");
  }

  private hunksIn(document: vscode.TextDocument): LandedHunk[] {
    const name = this.nameOf(document);
    return this.hunks.filter((hunk) => hunk.path === name);
  }

  private update(): void {
    const hadHunks = this.hunks.length > 0;
    this.hunks = landedHunks(this.chat.state.turns);
    if (!hadHunks && !this.hunks.length) return;
    this.draw();
    this.lensesChanged.fire();
  }

  private draw(): void {
    for (const editor of vscode.window.visibleTextEditors) {
      const isSideOfADiff = editor.viewColumn === undefined; // That shows the change by itself.
      this.decorations.draw(editor, isSideOfADiff ? [] : this.hunksIn(editor.document));
    }
    const active = vscode.window.activeTextEditor;
    const isInActiveFile = active !== undefined && this.hunksIn(active.document).length > 0;
    void vscode.commands.executeCommand("setContext", "creor.hasChanges", this.hunks.length > 0);
    void vscode.commands.executeCommand("setContext", "creor.fileHasChanges", isInActiveFile);
  }

  private lensesFor(document: vscode.TextDocument): vscode.CodeLens[] {
    return this.hunksIn(document).flatMap((hunk) => {
      const line = Math.min(hunk.firstLine, document.lineCount - 1);
      const titles = new Map([
        ["keepChange", "$(check) Keep"],
        ["undoChange", "$(discard) Undo"],
        ["compareChange", "Compare"],
      ]);
      if (this.hunks.length > 1) {
        titles.set("previousChange", "$(arrow-up)");
        titles.set("nextChange", `$(arrow-down) ${this.hunks.indexOf(hunk) + 1} of ${this.hunks.length}`);
      }
      const range = new vscode.Range(line, 0, line, 0);
      return [...titles].map(
        ([name, title]) => new vscode.CodeLens(range, { command: `creor.${name}`, title, arguments: [hunk] }),
      );
    });
  }

  /** Returns the turns that have something open in one of these files. */
  private turnsIn(names: Set<string>): string[] {
    const listed = this.chat.state.turns.flatMap(({ changes }) => (changes ? [changes] : []));
    return listed
      .filter((changes) => openFiles(changes).some(({ path }) => names.has(path)))
      .map(({ turn }) => turn);
  }

  private markAsStale(document: vscode.TextDocument): void {
    const name = this.nameOf(document);
    if (!this.turnsIn(new Set([name])).length) return;
    this.staleNames.add(name);
    clearTimeout(this.typingTimer);
    this.typingTimer = setTimeout(() => void this.refresh(), TYPING_PAUSE_MS);
  }

  private async refresh(): Promise<void> {
    const { sessionId } = this.chat;
    const turns = this.turnsIn(this.staleNames);
    this.staleNames.clear();
    if (sessionId) await Promise.all(turns.map((turn) => this.chat.loadChanges(sessionId, turn)));
  }

  /** Returns the hunk on the screen that is nearest to the cursor. */
  private hunkNearCursor(): LandedHunk | undefined {
    const editor = vscode.window.activeTextEditor;
    if (!editor) return undefined;
    const screen = visibleLines(editor);
    const cursor = editor.selection.active.line;
    const isVisible = (hunk: LandedHunk) =>
      screen.some(({ first, last }) => hunk.firstLine <= last && lastLineOf(hunk) >= first);
    const distance = (hunk: LandedHunk) => Math.max(hunk.firstLine - cursor, cursor - lastLineOf(hunk), 0);
    return this.hunksIn(editor.document)
      .filter(isVisible)
      .toSorted((one, other) => distance(one) - distance(other))[0];
  }

  /** A lens names its hunk. A key takes the one at the cursor, and then goes on to the next. */
  private async decideHunk(method: Method, clicked?: LandedHunk): Promise<void> {
    if (this.isDeciding || (clicked && Date.now() - this.decidedAt < DOUBLE_CLICK_MS)) return;
    this.isDeciding = true;
    try {
      await this.refresh();
      const chosen = clicked ?? this.hunkNearCursor();
      if (chosen) {
        await this.decide(method, { turn: chosen.turn, path: chosen.path, hunk_id: chosen.hunk.id });
      }
      if (!clicked) await this.go("next", chosen && { ...chosen, firstLine: chosen.firstLine - 1 });
    } finally {
      this.isDeciding = false;
      this.decidedAt = Date.now();
    }
  }

  private async decideFile(method: Method): Promise<void> {
    const document = vscode.window.activeTextEditor?.document;
    if (!document) return;
    const name = this.nameOf(document);
    for (const turn of this.turnsIn(new Set([name])).toReversed()) {
      await this.decide(method, { turn, path: name });
    }
  }

  private async decide(
    method: Method,
    params: { turn: string; path: string; hunk_id?: string },
  ): Promise<void> {
    this.chat.dispatch({ type: "changes", changes: await this.chat.backend.request(method, params) });
  }

  private async go(direction: "next" | "previous", from?: LandedHunk): Promise<void> {
    const editor = vscode.window.activeTextEditor;
    let place = from && { path: from.path, line: from.firstLine };
    if (!place && editor) place = { path: this.nameOf(editor.document), line: editor.selection.active.line };
    const target = adjacentHunk(this.hunks, place, direction);
    if (!target) return;
    const start = new vscode.Position(target.firstLine, 0);
    const selection = new vscode.Range(start, start);
    await vscode.commands.executeCommand("vscode.open", uriInFolder(target.path, this.chat.state), {
      selection,
    });
  }
}
