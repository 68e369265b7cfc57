// The active file and selection, which go with a message.
import * as path from "node:path";
import * as vscode from "vscode";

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
  const plain = ({ line, character }: vscode.Position) => ({ line, character });
  const range = { start: plain(editor.selection.start), end: plain(editor.selection.end) };
  return { uri: editor.document.uri.toString(), range };
}

export async function showPlace({ path, line, column }: { path: string; line: number; column: number }) {
  const root = vscode.workspace.workspaceFolders?.[0]?.uri;
  const selection = new vscode.Range(line - 1, column - 1, line - 1, column - 1);
  if (root) await vscode.window.showTextDocument(vscode.Uri.joinPath(root, path), { selection });
}
