// Keeps the right side of each proposal and the backend's copy of it the same.
import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";
import type { Chat } from "../chat/chat";
import type * as wire from "../wire.generated";
import { BASE_SCHEME, parseVirtualUri, PROPOSAL_SCHEME, VirtualFiles, virtualUri } from "./virtualFiles";

const RELOAD_POLL_MS = 20;
const RELOAD_TIMEOUT_MS = 1000;

const withLf = (text: string) => text.replace(/\r\n?/g, "\n");

export class ProposalDocuments implements vscode.Disposable {
  readonly files = new VirtualFiles((uri) => this.isLive(uri) || uri.toString() === this.discarding);
  /** This maps the URI of each right side to the text that the backend holds for it. */
  private readonly backendTexts = new Map<string, string>();
  /** The tabs with these URIs are from before a reload, and the user has typed in them since. */
  private readonly typedAfterReload = new Set<string>();
  private readonly subscription: vscode.Disposable;
  /** The document with this URI is being saved only so that its tab can close. */
  private discarding?: string;
  private amending: Promise<unknown> = Promise.resolve();

  constructor(private readonly chat: Chat) {
    this.subscription = vscode.Disposable.from(
      vscode.workspace.registerFileSystemProvider(PROPOSAL_SCHEME, this.files, { isCaseSensitive: true }),
      vscode.workspace.registerFileSystemProvider(BASE_SCHEME, this.files, {
        isCaseSensitive: true,
        isReadonly: true,
      }),
      vscode.workspace.onDidChangeTextDocument((event) => this.afterChange(event)),
      vscode.workspace.onDidCloseTextDocument(({ uri }) => {
        if ([PROPOSAL_SCHEME, BASE_SCHEME].includes(uri.scheme) && !this.isLive(uri)) this.files.delete(uri);
      }),
    );
  }

  /** Returns the file of a waiting review that the URI names, whichever window made the URI. */
  reviewedFile(uri: vscode.Uri): wire.ReviewedFile | undefined {
    const { owner, name } = parseVirtualUri(uri);
    const approval = this.chat.state.approvals.find(({ id }) => id === owner);
    return approval?.review.find(({ diff }) => diff.path === name);
  }

  /** Returns whether typing in this document reaches a waiting review. */
  isLive(uri: vscode.Uri): boolean {
    return parseVirtualUri(uri).isFromThisWindow && this.reviewedFile(uri) !== undefined;
  }

  /** Returns whether the unsaved text of a document that is not live exists nowhere else. */
  async holdsOnlyCopy(uri: vscode.Uri): Promise<boolean> {
    if (parseVirtualUri(uri).isFromThisWindow || !(await unsavedDocument(uri))) return false;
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
    const uri = virtualUri(PROPOSAL_SCHEME, approvalId, name);
    this.files.set(virtualUri(BASE_SCHEME, approvalId, name), left);
    // The user may have typed on while the texts were fetched, and that must not be overwritten.
    const isUnchanged = this.backendTexts.get(uri.toString()) === withLf(right);
    if (isUnchanged && openDocument(uri)) return uri;
    this.backendTexts.set(uri.toString(), withLf(right));
    await this.show(uri, right);
    return uri;
  }

  /** Fetches again the files of a review that have a document. */
  async reload(approval: wire.Approval): Promise<void> {
    for (const { diff } of approval.review) {
      const uri = virtualUri(PROPOSAL_SCHEME, approval.id, diff.path);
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
    this.backendTexts.delete(uri.toString());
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
    if (uri.scheme !== PROPOSAL_SCHEME || !contentChanges.length) return;
    if (uri.toString() === this.discarding) return;
    if (this.isLive(uri)) this.amend(document);
    else this.typedAfterReload.add(uri.toString());
  }

  /** Sends what the user has typed in a proposal to the backend. */
  private amend(document: vscode.TextDocument): void {
    const key = document.uri.toString();
    const text = document.getText();
    if (withLf(text) === this.backendTexts.get(key)) return;
    this.backendTexts.set(key, withLf(text));
    const { owner, name } = parseVirtualUri(document.uri);
    this.amending = this.chat.showingErrors(async () => {
      try {
        await this.chat.backend.request("creor/amend", { approval_id: owner, path: name, text });
      } catch (error) {
        // The diff must show exactly what accepting it would write.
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
