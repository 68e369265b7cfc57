// Carries out the buttons of a code block in a reply.
import * as vscode from "vscode";
import { withSelection } from "../editor/activeEditor";
import { codeFence } from "../shared/codeFence";
import type { CodeAction } from "../shared/messages";
import { asOneCommandLine } from "../shared/terminalText";
import type { Chat } from "./chat";
import { send } from "./sending";

async function insertAtCursor(code: string): Promise<void> {
  const editor = vscode.window.activeTextEditor;
  if (!editor) throw new Error("Open a file, and put the cursor where the code should go.");
  // A snippet takes on the indentation of the line that it goes into.
  const wasInserted = await editor.insertSnippet(new vscode.SnippetString().appendText(code));
  if (!wasInserted) throw new Error("That editor cannot be changed.");
}

/** Types the script into the user's terminal. It runs only when they press Enter. */
async function insertInTerminal(script: string): Promise<void> {
  const isUsers = (terminal?: vscode.Terminal) => terminal && !("pty" in terminal.creationOptions);
  const terminal =
    [vscode.window.activeTerminal, ...vscode.window.terminals].find(isUsers) ??
    vscode.window.createTerminal();
  terminal.show();
  const line = asOneCommandLine(script);
  if (line !== undefined) return terminal.sendText(line, false);
  await vscode.env.clipboard.writeText(script);
  void vscode.window.showInformationMessage(
    "That script needs several lines, so it was copied for you to paste.",
  );
}

/** The model works out where the code belongs, and its edit is reviewed whatever the policy is. */
async function apply(chat: Chat, code: string, language: string): Promise<void> {
  if (chat.state.session?.settings.mode !== "agent") await chat.syncSettings({ mode: "agent" });
  const prompt = `Apply this code where it belongs:\n${codeFence(code, language)}`;
  await send(chat, withSelection({ prompt, inPlace: true }));
}

export async function useCode(chat: Chat, action: CodeAction, code: string, language: string): Promise<void> {
  switch (action) {
    case "copy":
      return vscode.env.clipboard.writeText(code);
    case "insert":
      return insertAtCursor(code);
    case "terminal":
      return insertInTerminal(code);
    case "apply":
      return apply(chat, code, language);
  }
}
