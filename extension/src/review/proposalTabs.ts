// Finds the tabs, editors and documents that show proposals.
import * as vscode from "vscode";
import { PROPOSAL_SCHEME } from "./virtualFiles";

/** Returns the URI of the proposal that a tab shows, in a diff or by itself. */
export function proposalOf({ input }: vscode.Tab): vscode.Uri | undefined {
  let uri: vscode.Uri | undefined;
  if (input instanceof vscode.TabInputTextDiff) uri = input.modified;
  if (input instanceof vscode.TabInputText) uri = input.uri;
  return uri?.scheme === PROPOSAL_SCHEME ? uri : undefined;
}

export function proposalTabs(): { tab: vscode.Tab; uri: vscode.Uri }[] {
  const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
  return tabs.flatMap((tab) => {
    const uri = proposalOf(tab);
    return uri ? [{ tab, uri }] : [];
  });
}

export function tabsOf(uri: vscode.Uri): vscode.Tab[] {
  const matching = proposalTabs().filter((proposal) => proposal.uri.toString() === uri.toString());
  return matching.map(({ tab }) => tab);
}

/** After a reload, a document with unsaved text may have no tab. */
export function unsavedProposals(): vscode.Uri[] {
  const unsaved = vscode.workspace.textDocuments.filter(({ isDirty }) => isDirty);
  return unsaved.map(({ uri }) => uri).filter(({ scheme }) => scheme === PROPOSAL_SCHEME);
}

/** Returns the editor of a diff's right side, also while the cursor is in the left one. */
export function editorOf(uri: vscode.Uri): vscode.TextEditor | undefined {
  const editors = [vscode.window.activeTextEditor, ...vscode.window.visibleTextEditors];
  return editors.find((editor) => editor?.document.uri.toString() === uri.toString());
}
