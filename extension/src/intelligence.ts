// Lends the editor's own language support to the backend, in LSP's shapes.
import * as vscode from "vscode";
import { toRange } from "./focus";

const KEEP_TAB_MILLISECONDS = 15_000;
const MOST_DIAGNOSTICS = 200;
const borrowedTabs = new Map<string, NodeJS.Timeout>();

function fileTabs(): { tab: vscode.Tab; uri: vscode.Uri }[] {
  return vscode.window.tabGroups.all
    .flatMap((group) => group.tabs)
    .flatMap((tab) => (tab.input instanceof vscode.TabInputText ? [{ tab, uri: tab.input.uri }] : []))
    .filter(({ uri }) => uri.scheme === "file");
}

/** Most servers report only on files with a tab. One opened for that goes again, unless it is in use. */
async function giveTab(uri: vscode.Uri): Promise<void> {
  const key = uri.toString();
  const own = () => fileTabs().filter((each) => each.uri.toString() === key);
  if (own().length && !borrowedTabs.has(key)) return;
  clearTimeout(borrowedTabs.get(key));
  const release = () => {
    borrowedTabs.delete(key);
    const unused = own().filter(({ tab }) => !tab.isDirty && !tab.isActive && !tab.isPinned);
    void vscode.window.tabGroups.close(
      unused.map(({ tab }) => tab),
      true,
    );
  };
  borrowedTabs.set(key, setTimeout(release, KEEP_TAB_MILLISECONDS));
  const options = { background: true, preview: false, preserveFocus: true };
  await vscode.workspace.openTextDocument(uri);
  if (!own().length) await vscode.commands.executeCommand("vscode.open", uri, options);
}

export async function diagnostics(uris: string[]) {
  for (const uri of uris) await giveTab(vscode.Uri.parse(uri));
  const loaded = new Set(vscode.workspace.textDocuments.map(({ uri }) => uri.toString()));
  const listed = (uri: vscode.Uri) =>
    vscode.languages
      .getDiagnostics(uri)
      .filter(({ source }) => source !== "creor")
      .slice(0, MOST_DIAGNOSTICS)
      .map(({ range, severity, message }) => ({ range: toRange(range), severity: severity + 1, message }));
  // A tab that was restored and never shown has no document, and so looks clean.
  const looked = fileTabs().filter(({ uri }) => loaded.has(uri.toString()));
  return Object.fromEntries(looked.map(({ uri }) => [uri.toString(), listed(uri)]));
}

type Place = vscode.Location | vscode.LocationLink;
type AnySymbol = vscode.DocumentSymbol | vscode.SymbolInformation;

const toLocation = (place: Place) =>
  "targetUri" in place
    ? { uri: place.targetUri.toString(), range: toRange(place.targetSelectionRange ?? place.targetRange) }
    : { uri: place.uri.toString(), range: toRange(place.range) };

const toSymbol = (symbol: AnySymbol): object => ({
  name: symbol.name,
  kind: symbol.kind + 1,
  ...("selectionRange" in symbol
    ? { selectionRange: toRange(symbol.selectionRange), children: symbol.children.map(toSymbol) }
    : { location: toLocation(symbol.location) }),
});

interface Question {
  method: string;
  params: {
    textDocument?: { uri: string };
    position?: { line: number; character: number };
    query?: string;
    newName?: string;
  };
}

export async function navigate({ method, params }: Question): Promise<unknown> {
  const uri = params.textDocument && vscode.Uri.parse(params.textDocument.uri);
  const at = params.position && new vscode.Position(params.position.line, params.position.character);
  if (uri) await vscode.workspace.openTextDocument(uri);
  const ask = async <T>(provider: string, ...rest: unknown[]) =>
    vscode.commands.executeCommand<T | undefined>(`vscode.execute${provider}Provider`, ...rest);
  switch (method) {
    case "textDocument/definition":
      return (await ask<Place[]>("Definition", uri, at))?.map(toLocation);
    case "textDocument/references":
      return (await ask<Place[]>("Reference", uri, at))?.map(toLocation);
    case "textDocument/documentSymbol":
      return (await ask<AnySymbol[]>("DocumentSymbol", uri))?.map(toSymbol);
    case "workspace/symbol":
      return (await ask<AnySymbol[]>("WorkspaceSymbol", params.query))?.map(toSymbol);
    case "textDocument/hover": {
      const parts = (await ask<vscode.Hover[]>("Hover", uri, at))?.flatMap(({ contents }) => contents);
      return { contents: parts?.map((part) => (typeof part === "string" ? part : part.value)) ?? [] };
    }
    case "textDocument/rename": {
      const edit = await ask<vscode.WorkspaceEdit>("DocumentRename", uri, at, params.newName);
      const changes = edit
        ?.entries()
        .map(([file, edits]): [string, object] => [
          file.toString(),
          edits.map(({ range, newText }) => ({ range: toRange(range), newText })),
        ]);
      return { changes: Object.fromEntries(changes ?? []) };
    }
    default:
      throw new Error(`${method} is not offered.`);
  }
}
