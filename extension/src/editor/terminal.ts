// Keeps the last commands of each terminal in memory, for @terminal. Nothing else reads them.
import { stripVTControlCharacters } from "node:util";
import * as vscode from "vscode";

const MAX_COMMANDS = 5;
const MAX_OUTPUT_CHARS = 20_000;
// VS Code loses what a command prints in the instant that it starts.
const NO_OUTPUT = "[The editor captured no output from this command.]";

interface CommandRun {
  execution: vscode.TerminalShellExecution;
  output: string;
  exitCode?: number;
}

const runs = new WeakMap<vscode.Terminal, CommandRun[]>();

export function recordTerminals(): vscode.Disposable {
  return vscode.Disposable.from(
    vscode.window.onDidStartTerminalShellExecution(async ({ terminal, execution }) => {
      const run: CommandRun = { execution, output: "" };
      runs.set(terminal, [...(runs.get(terminal) ?? []), run].slice(-MAX_COMMANDS));
      for await (const data of execution.read()) run.output = (run.output + data).slice(-MAX_OUTPUT_CHARS);
    }),
    vscode.window.onDidEndTerminalShellExecution(({ terminal, execution, exitCode }) => {
      const run = runs.get(terminal)?.find((each) => each.execution === execution);
      if (run) run.exitCode = exitCode;
    }),
  );
}

function withoutControlCodes(output: string): string {
  // eslint-disable-next-line no-control-regex -- This removes the marks of VS Code's shell integration.
  const text = stripVTControlCharacters(output.replace(/\x1b\][^\x07\x1b]*(\x07|\x1b\\)/g, ""));
  return text.replace(/\r+\n/g, "\n").trim();
}

function describeRun({ execution, output, exitCode }: CommandRun): string {
  const lines = [`$ ${execution.commandLine.value}`, withoutControlCodes(output) || NO_OUTPUT];
  if (exitCode) lines.push(`[exit ${exitCode}]`);
  return lines.join("\n");
}

/** Describes the active terminal's commands. VS Code reports them only with shell integration. */
export function terminalOutput(): string | null {
  const terminal = vscode.window.activeTerminal;
  if (!terminal) return null;
  return runs.get(terminal)?.map(describeRun).join("\n") ?? null;
}
