// Answers the backend's LSP requests, such as "go to definition", with the editor's language support.
import * as vscode from "vscode";
import { toLspRange } from "../editor/lspTypes";
import type { Position } from "../wire.generated";

type AnyLocation = vscode.Location | vscode.LocationLink;
type AnySymbol = vscode.DocumentSymbol | vscode.SymbolInformation;

interface NavigationRequest {
  method: string;
  params: {
    textDocument?: { uri: string };
    position?: Position;
    query?: string;
    newName?: string;
  };
}

function toLspLocation(location: AnyLocation): object {
  if ("targetUri" in location) {
    const range = location.targetSelectionRange ?? location.targetRange;
    return { uri: location.targetUri.toString(), range: toLspRange(range) };
  }
  return { uri: location.uri.toString(), range: toLspRange(location.range) };
}

function toLspSymbol(symbol: AnySymbol): object {
  const { name } = symbol;
  const kind = symbol.kind + 1; // VS Code counts kinds from 0, and LSP counts them from 1.
  if ("selectionRange" in symbol) {
    const children = symbol.children.map(toLspSymbol);
    return { name, kind, selectionRange: toLspRange(symbol.selectionRange), children };
  }
  return { name, kind, location: toLspLocation(symbol.location) };
}

function toLspHover(hovers: vscode.Hover[] | undefined): object {
  const parts = hovers?.flatMap(({ contents }) => contents) ?? [];
  return { contents: parts.map((part) => (typeof part === "string" ? part : part.value)) };
}

function toLspEdit(edit: vscode.WorkspaceEdit | undefined): object {
  const changes: Record<string, object[]> = {};
  for (const [uri, edits] of edit?.entries() ?? []) {
    changes[uri.toString()] = edits.map(({ range, newText }) => ({ range: toLspRange(range), newText }));
  }
  return { changes };
}

async function askProvider<Result>(provider: string, ...args: unknown[]): Promise<Result | undefined> {
  return vscode.commands.executeCommand<Result | undefined>(`vscode.execute${provider}Provider`, ...args);
}

export async function navigate({ method, params }: NavigationRequest): Promise<unknown> {
  const uri = params.textDocument ? vscode.Uri.parse(params.textDocument.uri) : undefined;
  const position = params.position
    ? new vscode.Position(params.position.line, params.position.character)
    : undefined;
  if (uri) await vscode.workspace.openTextDocument(uri);
  switch (method) {
    case "textDocument/definition":
      return (await askProvider<AnyLocation[]>("Definition", uri, position))?.map(toLspLocation);
    case "textDocument/references":
      return (await askProvider<AnyLocation[]>("Reference", uri, position))?.map(toLspLocation);
    case "textDocument/documentSymbol":
      return (await askProvider<AnySymbol[]>("DocumentSymbol", uri))?.map(toLspSymbol);
    case "workspace/symbol":
      return (await askProvider<AnySymbol[]>("WorkspaceSymbol", params.query))?.map(toLspSymbol);
    case "textDocument/hover":
      return toLspHover(await askProvider("Hover", uri, position));
    case "textDocument/rename":
      return toLspEdit(await askProvider("DocumentRename", uri, position, params.newName));
    default:
      throw new Error(`The editor cannot answer ${method} requests.`);
  }
}
