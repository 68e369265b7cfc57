// Finds and opens the files that a chat names. Its paths are relative to its folder or worktree.
import { stat } from "node:fs/promises";
import * as path from "node:path";
import * as vscode from "vscode";
import type { PanelState } from "../shared/state";

export function folderPath({ session }: PanelState): string {
  return session ? vscode.Uri.parse(session.folder).fsPath : "";
}

function absolutePath(name: string, state: PanelState): string {
  const worktreeRoot = state.board.worktree?.root;
  if (worktreeRoot) return path.resolve(worktreeRoot, name);
  return path.resolve(folderPath(state), name);
}

/** Opens a file at a line and a column, which count from 1. */
export async function showPlace(
  place: { path: string; line: number; column: number },
  state: PanelState,
): Promise<void> {
  const position = new vscode.Position(Math.max(place.line - 1, 0), Math.max(place.column - 1, 0));
  const uri = vscode.Uri.file(absolutePath(place.path, state));
  await vscode.commands.executeCommand("vscode.open", uri, {
    selection: new vscode.Range(position, position),
  });
}

/** A model wrote the name, so a path outside the chat's folder is not even looked at. */
async function isFileInFolder(name: string, state: PanelState): Promise<boolean> {
  const file = absolutePath(name, state);
  if (!file.startsWith(path.join(folderPath(state), path.sep))) return false;
  const stats = await stat(file).catch(() => undefined);
  return stats?.isFile() ?? false;
}

/** Returns those of the names that are files in the chat's folder. */
export async function existingFiles(names: string[], state: PanelState): Promise<string[]> {
  if (!state.session) return [];
  const exists = await Promise.all(names.map((name) => isFileInFolder(name, state)));
  return names.filter((_name, index) => exists[index]);
}
