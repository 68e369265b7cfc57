// Opens a plan in an editor. What the user types there becomes the plan that they can accept.
import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import type { Chat } from "../chat/chat";
import { send } from "../chat/sending";
import { VirtualFiles, virtualUri } from "./virtualFiles";

const PLAN_SCHEME = "creor-plan";

export class PlanDocuments implements vscode.Disposable {
  private readonly files = new VirtualFiles(() => true);
  /** This maps each plan, as the model wrote it, to its document. */
  private readonly uris = new Map<string, vscode.Uri>();
  private readonly subscription: vscode.Disposable;

  constructor(private readonly chat: Chat) {
    this.subscription = vscode.Disposable.from(
      vscode.workspace.registerFileSystemProvider(PLAN_SCHEME, this.files, { isCaseSensitive: true }),
      vscode.workspace.onDidChangeTextDocument(({ document }) => this.afterChange(document)),
    );
  }

  async open(plan: string): Promise<void> {
    const uri = this.uris.get(plan) ?? virtualUri(PLAN_SCHEME, randomUUID(), "Plan.md");
    this.uris.set(plan, uri);
    const isOpen = vscode.workspace.textDocuments.some(
      (document) => document.uri.toString() === uri.toString(),
    );
    if (!isOpen) this.files.set(uri, this.chat.state.editedPlans[plan] ?? plan);
    await vscode.window.showTextDocument(uri, { preview: false });
  }

  /** Starts work on a plan whose turn has ended. */
  async implement(plan: string): Promise<void> {
    await this.chat.syncSettings({ mode: "agent" });
    await send(this.chat, { prompt: `Implement this plan:\n\n${this.chat.state.editedPlans[plan] ?? plan}` });
    await this.markAsSaved();
  }

  /** Saves the plans into memory, so that their tabs close without a question. */
  async markAsSaved(): Promise<void> {
    const unsaved = vscode.workspace.textDocuments.filter(
      ({ uri, isDirty }) => isDirty && uri.scheme === PLAN_SCHEME,
    );
    for (const document of unsaved) await document.save();
  }

  dispose(): void {
    this.subscription.dispose();
  }

  private afterChange(document: vscode.TextDocument): void {
    if (document.uri.scheme !== PLAN_SCHEME) return;
    for (const [plan, uri] of this.uris) {
      if (uri.toString() !== document.uri.toString()) continue;
      this.chat.set({ editedPlans: { ...this.chat.state.editedPlans, [plan]: document.getText() } });
    }
  }
}
