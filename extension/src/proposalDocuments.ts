// Keeps the right side of each proposal and the backend's copy of it the same.
import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";
import type { Chat } from "./chat";
import { BASE, parseVirtual, PROPOSAL, VirtualFiles, virtualUri } from "./proposals";
import type * as wire from "./wire.generated";

const RELOAD_POLL_MS = 20;
const RELOAD_TIMEOUT_MS = 1000;

const withLf = (text: string) => text.replace(/\r\n?/g, "\n");

export class ProposalDocuments implements vscode.Disposable {
  readonly files = new VirtualFiles((uri) => this.isLive(uri) || uri.toString() === this.discarding);
  /** By URI, the text that the backend holds. */
  private readonly agreed = new Map<string, string>();
  /** The URIs of tabs from before a reload that the user has typed in since. */
  private readonly typedAfterReload = new Set<string>();
  private readonly subscription: vscode.Disposable;
  private discarding?: string;
  private amending: Promise<unknown> = Promise.resolve();

  constructor(private readonly chat: Chat) {
    this.subscription = vscode.Disposable.from(
      vscode.workspace.registerFileSystemProvider(PROPOSAL, this.files, { isCaseSensitive: true }),
      vscode.workspace.registerFileSystemProvider(BASE, this.files, {
        isCaseSensitive: true,
        isReadonly: true,
      }),
      vscode.workspace.onDidChangeTextDocument((event) => this.afterChange(event)),
      vscode.workspace.onDidCloseTextDocument(({ uri }) => {
        if ([PROPOSAL, BASE].includes(uri.scheme) && !this.isLive(uri)) this.files.delete(uri);
      }),
    );
  }

  /** Returns the file of a waiting review that the URI names, whichever window made the URI. */
  reviewedFile(uri: vscode.Uri): wire.ReviewedFile | undefined {
    const { owner, name } = parseVirtual(uri);
    const approval = this.chat.state.approvals.find(({ id }) => id === owner);
    return approval?.review.find(({ diff }) => diff.path === name);
  }

  /** Whether typing in this document reaches a waiting review. */
  isLive(uri: vscode.Uri): boolean {
    return parseVirtual(uri).isFromThisWindow && this.reviewedFile(uri) !== undefined;
  }

  /** Whether the unsaved text of a document that is not live exists nowhere else. */
  async holdsOnlyCopy(uri: vscode.Uri): Promise<boolean> {
    if (parseVirtual(uri).isFromThisWindow || !(await unsavedDocument(uri))) return false;
    return !this.reviewedFile(uri) || this.typedAfterReload.has(uri.toString());
  }

  /** Resolves once the backend has everything that was typed so far. */
  async settled(): Promise<void> {
    await this.amending;
  }

  /** Fetches both sides of a file, and returns the URI of the right one. */
  async load(approvalId: string, name: string): Promise<vscode.Uri> {
    const params = { approval_id: approvalId, path: name };
    const { left, right } = await this.chat.backend.request("creor/proposal", params);
    const uri = virtualUri(PROPOSAL, approvalId, name);
    this.files.set(virtualUri(BASE, approvalId, name), left);
    // The user may have typed on while the texts were fetched, and that must not be overwritten.
    const isUnchanged = this.agreed.get(uri.toString()) === withLf(right);
    if (isUnchanged && openDocument(uri)) return uri;
    this.agreed.set(uri.toString(), withLf(right));
    await this.show(uri, right);
    return uri;
  }

  /** Fetches again the files of a review that have a document. */
  async reload(approval: wire.Approval): Promise<void> {
    for (const { diff } of approval.review) {
      const uri = virtualUri(PROPOSAL, approval.id, diff.path);
      if (openDocument(uri)) await this.load(approval.id, diff.path);
    }
  }

  /** Saves a document into memory, so that VS Code closes its tab without a question. */
  async markAsSaved(uri: vscode.Uri): Promise<void> {
    this.discarding = uri.toString();
    try {
      const document = await unsavedDocument(uri);
      await document?.save();
    } finally {
      this.discarding = undefined;
    }
  }

  forget(uri: vscode.Uri): void {
    this.agreed.delete(uri.toString());
  }

  dispose(): void {
    this.subscription.dispose();
  }

  private async show(uri: vscode.Uri, text: string): Promise<void> {
    const document = openDocument(uri);
    const isShown = () => !document || withLf(document.getText()) === withLf(text);
    if (document?.isDirty) {
      if (isShown()) return;
      const edit = new vscode.WorkspaceEdit();
      edit.replace(uri, new vscode.Range(0, 0, document.lineCount, 0), text);
      await vscode.workspace.applyEdit(edit);
      return;
    }
    this.files.set(uri, text);
    // VS Code reads the file again in its own time. A late read would look like typing.
    const deadline = Date.now() + RELOAD_TIMEOUT_MS;
    while (!isShown() && Date.now() < deadline) await sleep(RELOAD_POLL_MS);
  }

  private afterChange({ document, contentChanges }: vscode.TextDocumentChangeEvent): void {
    const { uri } = document;
    if (uri.scheme !== PROPOSAL || !contentChanges.length || uri.toString() === this.discarding) return;
    if (this.isLive(uri)) this.amend(document);
    else this.typedAfterReload.add(uri.toString());
  }

  private amend(document: vscode.TextDocument): void {
    const key = document.uri.toString();
    const text = document.getText();
    if (withLf(text) === this.agreed.get(key)) return;
    this.agreed.set(key, withLf(text));
    const { owner, name } = parseVirtual(document.uri);
    this.amending = this.chat.guarded(async () => {
      try {
        await this.chat.backend.request("creor/amend", { approval_id: owner, path: name, text });
      } catch (error) {
        // What is shown must be what would land.
        if (this.isLive(document.uri)) await this.load(owner, name);
        throw error;
      }
    });
  }
}

/** A restored tab looks saved until its document is opened, which reads VS Code's backup. */
async function unsavedDocument(uri: vscode.Uri): Promise<vscode.TextDocument | undefined> {
  try {
    const document = await vscode.workspace.openTextDocument(uri);
    return document.isDirty ? document : undefined;
  } catch {
    return undefined; // There is neither a virtual file nor a backup.
  }
}

function openDocument(uri: vscode.Uri): vscode.TextDocument | undefined {
  return vscode.workspace.textDocuments.find((document) => document.uri.toString() === uri.toString());
}
