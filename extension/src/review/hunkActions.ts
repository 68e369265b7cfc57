// Offers the commands that decide a proposal: as keys, lenses and code actions in its diff.
import * as vscode from "vscode";
import type { Chat } from "../chat/chat";
import { escapeIcons } from "../editor/picker";
import type * as wire from "../wire.generated";
import type { Diffs } from "./diffs";
import { HunkCommands, type Scope } from "./hunkCommands";
import { visibleLines } from "./hunkNavigation";
import { visibleHunkNear } from "./hunks";
import { editorOf } from "./proposalTabs";
import { PROPOSAL_SCHEME } from "./virtualFiles";

const SCOPES: Scope[] = ["Hunk", "File", "All"];
const VERBS = ["accept", "reject"] as const;
const VERB_TITLES = { accept: "Accept", reject: "Reject" };
const UNDECIDE = "creor.undecideHunk";

function decidingCommands(uri: vscode.Uri, scope: Scope, hunk?: wire.Hunk): vscode.Command[] {
  return VERBS.map((verb) => ({
    command: `creor.${verb}${scope}`,
    title: `${VERB_TITLES[verb]} ${scope.toLowerCase()}`,
    arguments: [uri, hunk?.id],
  }));
}

function lensCommands(uri: vscode.Uri, file: wire.ReviewedFile, hunk: wire.Hunk): vscode.Command[] {
  const decision = file.decisions[hunk.id];
  const hunkArguments = [uri, hunk.id];
  if (decision) {
    const title = decision === "accepted" ? "Accepted (undo)" : "Rejected (undo)";
    return [{ command: UNDECIDE, title, arguments: hunkArguments }];
  }
  if (!file.conflicts.includes(hunk.id)) return decidingCommands(uri, "Hunk", hunk);
  return [
    { command: "", title: "$(warning) Conflict", tooltip: file.conflict_reason },
    { command: "creor.rejectHunk", title: "Keep mine", arguments: hunkArguments },
    { command: "creor.acceptHunk", title: "Use proposed", arguments: hunkArguments },
  ];
}

/** The panel may be closed during an edit in place, so the diff says what the card would. */
function inPlaceCommands({ check }: wire.Approval): vscode.Command[] {
  const commands: vscode.Command[] = [{ command: "creor.editInPlace", title: "Refine…" }];
  if (check) {
    commands.push({
      command: "creor.open",
      title: escapeIcons(check.summary.split(":")[0] ?? ""),
      tooltip: check.summary,
    });
  }
  return commands;
}

export function registerHunkActions(chat: Chat, diffs: Diffs): vscode.Disposable {
  const commands = new HunkCommands(chat, diffs);
  const lensesChanged = new vscode.EventEmitter<void>();

  function liveFile(uri: vscode.Uri): wire.ReviewedFile | undefined {
    return diffs.documents.isLive(uri) ? diffs.documents.reviewedFile(uri) : undefined;
  }

  function registerDecision(verb: "accept" | "reject", scope: Scope): vscode.Disposable {
    return vscode.commands.registerCommand(`creor.${verb}${scope}`, (uri: unknown, hunkId: unknown) =>
      commands.press({
        accept: verb === "accept",
        scope,
        uri: uri instanceof vscode.Uri ? uri : undefined,
        hunkId: typeof hunkId === "string" ? hunkId : undefined,
      }),
    );
  }

  function provideCodeLenses({ uri, lineCount }: vscode.TextDocument): vscode.CodeLens[] {
    const file = liveFile(uri);
    if (!file) return [];
    const approval = chat.state.approvals.find(({ review }) => review.includes(file));
    return file.diff.hunks.flatMap((hunk, index) => {
      const line = Math.min(hunk.new_start, lineCount) - 1;
      const range = new vscode.Range(line, 0, line, 0);
      const commands = lensCommands(uri, file, hunk);
      if (index === 0 && approval && chat.state.isEditingInPlace) commands.push(...inPlaceCommands(approval));
      return commands.map((command) => new vscode.CodeLens(range, command));
    });
  }

  function provideCodeActions({ uri }: vscode.TextDocument, range: vscode.Range): vscode.CodeAction[] {
    const file = liveFile(uri);
    const editor = editorOf(uri);
    if (!file || !editor) return [];
    const hunk = visibleHunkNear(file, visibleLines(editor), range.start.line);
    const scopes = hunk ? SCOPES : SCOPES.filter((scope) => scope !== "Hunk");
    return scopes
      .flatMap((scope) => decidingCommands(uri, scope, hunk))
      .map((command) => ({
        title: `Creor: ${command.title}`,
        kind: vscode.CodeActionKind.QuickFix,
        command,
      }));
  }

  return vscode.Disposable.from(
    ...VERBS.flatMap((verb) => SCOPES.map((scope) => registerDecision(verb, scope))),
    vscode.commands.registerCommand(UNDECIDE, (uri: vscode.Uri, hunkId: string) =>
      commands.undecide(uri, hunkId),
    ),
    chat.onAction(({ type }) => {
      if (type !== "approval" && type !== "approvalEnd") return;
      lensesChanged.fire();
      const reviewing = chat.state.approvals.some(({ kind }) => kind === "edit");
      void vscode.commands.executeCommand("setContext", "creor.reviewing", reviewing);
    }),
    vscode.languages.registerCodeLensProvider(
      { scheme: PROPOSAL_SCHEME },
      { onDidChangeCodeLenses: lensesChanged.event, provideCodeLenses },
    ),
    vscode.languages.registerCodeActionsProvider({ scheme: PROPOSAL_SCHEME }, { provideCodeActions }),
  );
}
