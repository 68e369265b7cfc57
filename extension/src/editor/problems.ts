// Reads the errors and warnings that other extensions have reported.
import * as vscode from "vscode";
import type { EditorProblem } from "../wire.generated";
import { toLspDiagnostic } from "./lspTypes";

const MAX_PROBLEMS = 500;

/** A problem is an error or a warning that Creor did not report itself. */
export function isProblem({ source, severity }: vscode.Diagnostic): boolean {
  return source !== "creor" && severity <= vscode.DiagnosticSeverity.Warning;
}

/** Returns the problems of all files by URI, for @problems. */
export function problemsByFile(): Record<string, EditorProblem[]> {
  const byFile: Record<string, EditorProblem[]> = {};
  let remaining = MAX_PROBLEMS;
  for (const [uri, diagnostics] of vscode.languages.getDiagnostics()) {
    if (uri.scheme !== "file") continue;
    const problems = diagnostics.filter(isProblem).slice(0, remaining);
    remaining -= problems.length;
    if (problems.length) byFile[uri.toString()] = problems.map(toLspDiagnostic);
  }
  return byFile;
}
