// Offers "Fix with Creor" on a problem, and "Explain with Creor" on a selection.
import * as vscode from "vscode";
import { toLspRange } from "../editor/lspTypes";
import { isProblem } from "../editor/problems";
import type { ChatArguments } from "../wire.generated";

const MAX_FIX_ACTIONS = 3;
const MAX_TITLE_CHARS = 60;

function fixAction(
  document: vscode.TextDocument,
  problem: vscode.Diagnostic,
  isOneOfSeveral: boolean,
): vscode.CodeAction {
  let title = "Fix with Creor";
  if (isOneOfSeveral) {
    const [firstLine = ""] = problem.message.split("\n");
    title += `: ${firstLine.slice(0, MAX_TITLE_CHARS)}`;
  }
  const action = new vscode.CodeAction(title, vscode.CodeActionKind.QuickFix);
  action.diagnostics = [problem];
  action.command = { title, command: "creor.fix", arguments: [document, problem] };
  return action;
}

function provideCodeActions(
  document: vscode.TextDocument,
  selected: vscode.Range,
  { diagnostics, triggerKind }: vscode.CodeActionContext,
): vscode.CodeAction[] {
  const problems = diagnostics.filter(isProblem).slice(0, MAX_FIX_ACTIONS);
  const actions = problems.map((problem) => fixAction(document, problem, problems.length > 1));
  // This action is offered only on request. Otherwise every selection would show the light bulb.
  if (!selected.isEmpty && triggerKind === vscode.CodeActionTriggerKind.Invoke) {
    const title = "Explain with Creor";
    actions.push({ title, command: { title, command: "creor.explain" } });
  }
  return actions;
}

export function registerCodeActions(
  send: (message: ChatArguments, file: vscode.Uri) => unknown,
): vscode.Disposable {
  function askAbout(prompt: string, uri: vscode.Uri, range: vscode.Range): unknown {
    return send({ prompt, uri: uri.toString(), range: toLspRange(range) }, uri);
  }

  function fix(document: vscode.TextDocument, { range, message }: vscode.Diagnostic): unknown {
    const wholeLines = document.validateRange(new vscode.Range(range.start.line, 0, range.end.line + 1, 0));
    return askAbout(`Fix this problem at line ${range.start.line + 1}: ${message}`, document.uri, wholeLines);
  }

  function explain({ document, selection }: vscode.TextEditor): void {
    const prompt = selection.isEmpty ? "Explain this file." : "Explain the selected code.";
    askAbout(prompt, document.uri, selection);
  }

  return vscode.Disposable.from(
    vscode.languages.registerCodeActionsProvider({ scheme: "file" }, { provideCodeActions }),
    vscode.commands.registerCommand("creor.fix", fix),
    vscode.commands.registerTextEditorCommand("creor.explain", explain),
  );
}
