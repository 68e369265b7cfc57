// Reads the active file and its selection, which are sent with a message.
import * as path from "node:path";
import * as vscode from "vscode";
import type { ChatArguments } from "../wire.generated";
import { toLspRange } from "./lspTypes";

export function activeFileEditor(): vscode.TextEditor | undefined {
  const editor = vscode.window.activeTextEditor;
  return editor?.document.uri.scheme === "file" ? editor : undefined;
}

/** The model cannot read an untitled document, so only a selection in one is worth sending. */
function untitledEditorWithSelection(): vscode.TextEditor | undefined {
  const editor = vscode.window.activeTextEditor;
  return editor?.document.uri.scheme === "untitled" && !editor.selection.isEmpty ? editor : undefined;
}

/** Returns a label such as `calc.py`, `calc.py:3` or `calc.py:3-7`. */
export function selectionLabel(): string | undefined {
  const editor = activeFileEditor() ?? untitledEditorWithSelection();
  if (!editor) return undefined;
  const name = path.basename(editor.document.fileName);
  const { start, end, isEmpty } = editor.selection;
  if (isEmpty) return name;
  const firstLine = start.line + 1;
  // A selection that ends at the start of a line holds nothing of that line.
  const lastLine = end.character > 0 ? end.line + 1 : end.line;
  if (lastLine > firstLine) return `${name}:${firstLine}-${lastLine}`;
  return `${name}:${firstLine}`;
}

export function withSelection(message: ChatArguments): ChatArguments {
  const editor = activeFileEditor();
  if (editor) return { uri: editor.document.uri.toString(), range: toLspRange(editor.selection), ...message };
  const untitled = untitledEditorWithSelection();
  if (!untitled) return message;
  const selection = { name: selectionLabel() ?? "", text: untitled.document.getText(untitled.selection) };
  return { ...message, texts: [selection, ...(message.texts ?? [])] };
}

/** Returns the URI of the workspace folder that holds a file. */
export function folderOf(uri: vscode.Uri): string | undefined {
  return vscode.workspace.getWorkspaceFolder(uri)?.uri.toString();
}

export function folderOfActiveFile(): string | undefined {
  const editor = activeFileEditor();
  if (!editor) return undefined;
  return folderOf(editor.document.uri);
}
