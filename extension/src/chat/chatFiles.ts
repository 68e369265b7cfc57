// Finds and opens the files that a chat names. Its paths are relative to its folder or worktree.
import { stat } from "node:fs/promises";
import * as path from "node:path";
import * as vscode from "vscode";
import { escapeIcons, type Picker } from "../editor/picker";
import { followRename } from "../editor/renamedTabs";
import type { PanelState } from "../shared/state";
import type { AgentEvent } from "../shared/timeline";
import type { Rename } from "../wire.generated";
import type { Chat } from "./chat";

export function folderPath({ session }: PanelState): string {
  return session ? vscode.Uri.parse(session.folder).fsPath : "";
}

/** Undo names its files from the folder, also if they are in a worktree. */
export function uriInFolder(name: string, state: PanelState): vscode.Uri {
  return vscode.Uri.file(path.resolve(folderPath(state), name));
}

function absolutePath(name: string, state: PanelState): string {
  const worktreeRoot = state.board.worktree?.root;
  if (worktreeRoot) return path.resolve(worktreeRoot, name);
  return path.resolve(folderPath(state), name);
}

async function exists(file: string): Promise<boolean> {
  return (await stat(file).catch(() => undefined)) !== undefined;
}

/** A name such as `recipes.py` may stand for a file in any folder. If several fit, the user chooses. */
async function fullName(chat: Chat, picker: Picker, name: string): Promise<string | undefined> {
  if (await exists(absolutePath(name, chat.state))) return name;
  const { paths } = await chat.backend.request("creor/resolvePaths", { folder: chat.folder, names: [name] });
  const [[, candidates] = [name, []]] = Object.entries(paths);
  if (!candidates.length) throw new Error(`There is no file ${name} now.`);
  if (candidates.length === 1) return candidates[0];
  const choices = candidates.map((value) => ({ value, label: escapeIcons(value) }));
  return picker.pickOne({ title: "Open File", placeholder: "Several files have that name", choices });
}

/** Opens a file at a line and a column, which count from 1. */
export async function showPlace(
  chat: Chat,
  picker: Picker,
  place: { path: string; line: number; column: number },
): Promise<void> {
  const name = await fullName(chat, picker, place.path);
  if (!name) return;
  const position = new vscode.Position(Math.max(place.line - 1, 0), Math.max(place.column - 1, 0));
  await openUri(vscode.Uri.file(absolutePath(name, chat.state)), new vscode.Range(position, position));
}

export async function openUri(uri: vscode.Uri, selection?: vscode.Range): Promise<void> {
  if (uri.scheme !== "file") return;
  const stats = await stat(uri.fsPath).catch(() => undefined);
  if (stats?.isDirectory()) await vscode.commands.executeCommand("revealInExplorer", uri);
  else await vscode.commands.executeCommand("vscode.open", uri, { selection });
}

/** A model wrote the name, so a path outside the chat's folder is not even looked at. */
async function isFileInFolder(name: string, state: PanelState): Promise<boolean> {
  const file = absolutePath(name, state);
  if (!file.startsWith(path.join(folderPath(state), path.sep))) return false;
  const stats = await stat(file).catch(() => undefined);
  return stats?.isFile() ?? false;
}

/** Returns those of the names that are files in the chat's folder, or the ends of such files' paths. */
export async function existingFiles({ state, backend, folder }: Chat, names: string[]): Promise<string[]> {
  if (!state.session) return [];
  const isFile = await Promise.all(names.map((name) => isFileInFolder(name, state)));
  const found = names.filter((_name, index) => isFile[index]);
  const others = names.filter((_name, index) => !isFile[index]);
  if (!others.length) return found;
  const { paths } = await backend.request("creor/resolvePaths", { folder, names: others });
  return [...found, ...Object.keys(paths)];
}

export function renamesIn(event: AgentEvent): Rename[] {
  if (event.type === "nested") return renamesIn(event.event);
  if (event.type !== "tool_end" || event.status !== "ok") return [];
  return event.files.flatMap(({ path, moved_from }) => (moved_from ? [{ old: moved_from, new: path }] : []));
}

export async function followRenames(state: PanelState, renames: Rename[]): Promise<void> {
  for (const rename of renames) {
    const from = absolutePath(rename.old, state);
    const to = absolutePath(rename.new, state);
    // A dry run, or a later step, may have left the file where it was.
    if ((await exists(to)) && !(await exists(from))) {
      await followRename(vscode.Uri.file(from), vscode.Uri.file(to));
    }
  }
}
