// Answers the backend's requests for the diagnostics of the editor's own language support.
import * as vscode from "vscode";
import { toLspDiagnostic } from "../editor/lspTypes";
import type { EditorProblem } from "../wire.generated";

const TEMPORARY_TAB_MS = 15_000;
const MAX_DIAGNOSTICS_PER_FILE = 200;

/** This maps the URI of each tab that was opened here to the timer that closes it again. */
const temporaryTabs = new Map<string, NodeJS.Timeout>();

function fileTabs(): { tab: vscode.Tab; uri: vscode.Uri }[] {
  return vscode.window.tabGroups.all
    .flatMap((group) => group.tabs)
    .flatMap((tab) => (tab.input instanceof vscode.TabInputText ? [{ tab, uri: tab.input.uri }] : []))
    .filter(({ uri }) => uri.scheme === "file");
}

function tabsShowing(uri: vscode.Uri): vscode.Tab[] {
  const matching = fileTabs().filter((fileTab) => fileTab.uri.toString() === uri.toString());
  return matching.map(({ tab }) => tab);
}

function closeTemporaryTab(uri: vscode.Uri): void {
  temporaryTabs.delete(uri.toString());
  const isInUse = (tab: vscode.Tab) => tab.isDirty || tab.isActive || tab.isPinned;
  const unused = tabsShowing(uri).filter((tab) => !isInUse(tab));
  void vscode.window.tabGroups.close(unused, true);
}

/** Opens a tab in the background for a while, since most servers report only on files with a tab. */
async function ensureTab(uri: vscode.Uri): Promise<void> {
  const key = uri.toString();
  const wasOpenedByUser = tabsShowing(uri).length > 0 && !temporaryTabs.has(key);
  if (wasOpenedByUser) return;
  clearTimeout(temporaryTabs.get(key));
  const timer = setTimeout(() => closeTemporaryTab(uri), TEMPORARY_TAB_MS);
  temporaryTabs.set(key, timer);
  await vscode.workspace.openTextDocument(uri);
  if (tabsShowing(uri).length) return;
  const options = { background: true, preview: false, preserveFocus: true };
  await vscode.commands.executeCommand("vscode.open", uri, options);
}

function diagnosticsOf(uri: vscode.Uri): EditorProblem[] {
  return vscode.languages
    .getDiagnostics(uri)
    .filter(({ source }) => source !== "creor")
    .slice(0, MAX_DIAGNOSTICS_PER_FILE)
    .map(toLspDiagnostic);
}

/** Gives each of the files a tab, and returns by URI the diagnostics of every file that has one. */
export async function diagnostics(uris: string[]): Promise<Record<string, EditorProblem[]>> {
  for (const uri of uris) await ensureTab(vscode.Uri.parse(uri));
  // A tab that was restored and never shown has no document, and would wrongly look clean.
  const loaded = new Set(vscode.workspace.textDocuments.map(({ uri }) => uri.toString()));
  const checked = fileTabs().filter(({ uri }) => loaded.has(uri.toString()));
  return Object.fromEntries(checked.map(({ uri }) => [uri.toString(), diagnosticsOf(uri)]));
}
