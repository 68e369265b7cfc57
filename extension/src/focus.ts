// The active file and selection, which go with a message.
import * as path from "node:path";
import * as vscode from "vscode";

export const toRange = ({ start, end }: vscode.Range) => ({
  start: { line: start.line, character: start.character },
  end: { line: end.line, character: end.character },
});

function activeEditor(): vscode.TextEditor | undefined {
  const editor = vscode.window.activeTextEditor;
  return editor?.document.uri.scheme === "file" ? editor : undefined;
}

export function focusLabel(): string | undefined {
  const editor = activeEditor();
  if (!editor) return undefined;
  const name = path.basename(editor.document.fileName);
  const { start, end, isEmpty } = editor.selection;
  const last = end.character ? end.line + 1 : end.line;
  if (isEmpty) return name;
  return `${name}:${start.line + 1}${last > start.line + 1 ? `-${last}` : ""}`;
}

export function focusArguments(): object {
  const editor = activeEditor();
  if (!editor) return {};
  return { uri: editor.document.uri.toString(), range: toRange(editor.selection) };
}

export async function showPlace({ path, line, column }: { path: string; line: number; column: number }) {
  const root = vscode.workspace.workspaceFolders?.[0]?.uri;
  const selection = new vscode.Range(line - 1, column - 1, line - 1, column - 1);
  if (root) await vscode.window.showTextDocument(vscode.Uri.joinPath(root, path), { selection });
}
