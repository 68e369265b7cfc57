// Converts VS Code's objects to the plain shapes of the Language Server Protocol.
import type * as vscode from "vscode";
import type * as wire from "../wire.generated";

export function toLspRange({ start, end }: vscode.Range): wire.Range {
  return {
    start: { line: start.line, character: start.character },
    end: { line: end.line, character: end.character },
  };
}

/** VS Code counts severities from 0, and LSP counts them from 1. */
export function toLspDiagnostic({ range, severity, message }: vscode.Diagnostic): wire.EditorProblem {
  return { range: toLspRange(range), severity: severity + 1, message };
}
