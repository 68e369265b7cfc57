// Shows the diffs of several files in one tab.
import * as vscode from "vscode";

export interface DiffSides {
  file: vscode.Uri;
  left: vscode.Uri;
  right: vscode.Uri;
}

/** VS Code's API has no type for such a tab, and adds the number of files to its title. */
export function multiDiffTabs(title: string): vscode.Tab[] {
  const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
  return tabs.filter(
    ({ label, input }) => label.startsWith(title) && !(input instanceof vscode.TabInputText),
  );
}

export async function showMultiDiff(title: string, sides: DiffSides[]): Promise<void> {
  if (!sides.length) throw new Error("There are no changes to show.");
  await vscode.window.tabGroups.close(multiDiffTabs(title), true);
  const resources = sides.map(({ file, left, right }) => [file, left, right]);
  await vscode.commands.executeCommand("vscode.changes", title, resources);
}
