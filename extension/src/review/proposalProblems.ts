// Underlines, in a proposal, the problems that its check has found.
import * as vscode from "vscode";
import type { Chat } from "../chat/chat";
import type { Problem } from "../wire.generated";
import { PROPOSAL_SCHEME, virtualUri } from "./virtualFiles";

const SEVERITIES = {
  error: vscode.DiagnosticSeverity.Error,
  warning: vscode.DiagnosticSeverity.Warning,
  information: vscode.DiagnosticSeverity.Information,
  hint: vscode.DiagnosticSeverity.Hint,
};

/** A problem has only a start, and VS Code underlines the word at an empty range. */
function asDiagnostic({ line, column, message, severity }: Problem): vscode.Diagnostic {
  const start = new vscode.Position(line - 1, column - 1);
  const diagnostic = new vscode.Diagnostic(new vscode.Range(start, start), message, SEVERITIES[severity]);
  diagnostic.source = "creor";
  return diagnostic;
}

export function registerProposalProblems(chat: Chat): vscode.Disposable {
  const collection = vscode.languages.createDiagnosticCollection("creor-proposals");
  let shownApprovals = chat.state.approvals;

  function update(): void {
    if (chat.state.approvals === shownApprovals) return;
    shownApprovals = chat.state.approvals;
    collection.clear();
    for (const { id, check, review } of shownApprovals) {
      for (const { diff } of review) {
        const problems = check?.problems.filter(({ path }) => path === diff.path) ?? [];
        collection.set(virtualUri(PROPOSAL_SCHEME, id, diff.path), problems.map(asDiagnostic));
      }
    }
  }

  return vscode.Disposable.from(collection, chat.onAction(update));
}
