// Moves the tabs of a renamed file to its new name. VS Code does that only for its own renames.
import * as vscode from "vscode";

export async function followRename(from: vscode.Uri, to: vscode.Uri): Promise<void> {
  const isOfOldFile = ({ input }: vscode.Tab) =>
    input instanceof vscode.TabInputText && input.uri.toString() === from.toString();
  for (const group of vscode.window.tabGroups.all) {
    const tab = group.tabs.find(isOfOldFile);
    if (!tab || tab.isDirty) continue;
    const editor = vscode.window.visibleTextEditors.find(
      ({ document, viewColumn }) =>
        viewColumn === group.viewColumn && document.uri.toString() === from.toString(),
    );
    await vscode.commands.executeCommand("vscode.open", to, {
      viewColumn: group.viewColumn,
      background: !tab.isActive,
      preview: false,
      preserveFocus: true,
      selection: editor?.selection,
    });
    const groupNow = vscode.window.tabGroups.all.find(({ viewColumn }) => viewColumn === group.viewColumn);
    await vscode.window.tabGroups.close(groupNow?.tabs.filter(isOfOldFile) ?? [], true);
  }
}
