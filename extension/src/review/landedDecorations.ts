// Marks, in the real file, the hunks that landed without a review.
import * as vscode from "vscode";
import { codeFence } from "../shared/codeFence";
import { describeRemoval, type LandedHunk, lastLineOf } from "../shared/landedHunks";

const MAX_REMOVAL_CHARS = 60;

function hoverOf({ hunk }: LandedHunk): vscode.MarkdownString | undefined {
  if (!hunk.removed.length) return undefined;
  const removed = hunk.removed.map((line) => `-${line}`).join("\n");
  return new vscode.MarkdownString(`Before Creor's change:\n\n${codeFence(removed, "diff")}`);
}

export class LandedDecorations implements vscode.Disposable {
  private readonly added = vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    backgroundColor: new vscode.ThemeColor("diffEditor.insertedLineBackground"),
    overviewRulerColor: new vscode.ThemeColor("editorOverviewRuler.addedForeground"),
    overviewRulerLane: vscode.OverviewRulerLane.Left,
  });
  /** An extension cannot add lines to an editor, so the removed ones follow the hunk's first line. */
  private readonly removed = vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    borderWidth: "1px 0 0 0",
    borderStyle: "solid",
    borderColor: new vscode.ThemeColor("editorGutter.deletedBackground"),
    overviewRulerColor: new vscode.ThemeColor("editorOverviewRuler.deletedForeground"),
    overviewRulerLane: vscode.OverviewRulerLane.Left,
    after: {
      margin: "0 0 0 2em",
      color: new vscode.ThemeColor("descriptionForeground"),
      backgroundColor: new vscode.ThemeColor("diffEditor.removedLineBackground"),
    },
  });

  draw(editor: vscode.TextEditor, hunks: LandedHunk[]): void {
    const linesOf = (first: number, last: number) =>
      editor.document.validateRange(new vscode.Range(first, 0, last, Number.MAX_SAFE_INTEGER));
    const additions = hunks.filter(({ addedCount }) => addedCount > 0);
    editor.setDecorations(
      this.added,
      additions.map((each) => linesOf(each.firstLine, lastLineOf(each))),
    );

    const removals: vscode.DecorationOptions[] = [];
    for (const each of hunks) {
      const contentText = describeRemoval(each.hunk, MAX_REMOVAL_CHARS);
      if (!contentText) continue;
      const range = linesOf(each.firstLine, each.firstLine);
      removals.push({ range, hoverMessage: hoverOf(each), renderOptions: { after: { contentText } } });
    }
    editor.setDecorations(this.removed, removals);
  }

  dispose(): void {
    this.added.dispose();
    this.removed.dispose();
  }
}
