// The two sides of a diff as virtual files. The right one is writable, so that the user can amend it.
import { randomUUID } from "node:crypto";
import * as vscode from "vscode";

export const PROPOSAL = "creor-proposal";
export const BASE = "creor-base";

/** VS Code restores tabs after a reload. This part of a URI tells those from the new ones. */
const WINDOW_ID = randomUUID();
const REFUSAL =
  "This proposal is no longer under review, and it is not the real file. Copy your text or use Save As.";

export class VirtualFiles implements vscode.FileSystemProvider {
  private readonly files = new Map<string, { data: Uint8Array; mtime: number }>();
  private readonly changes = new vscode.EventEmitter<vscode.FileChangeEvent[]>();
  readonly onDidChangeFile = this.changes.event;

  constructor(private readonly mayWrite: (uri: vscode.Uri) => boolean) {}

  text(uri: vscode.Uri): string | undefined {
    const file = this.files.get(uri.toString());
    return file && new TextDecoder().decode(file.data);
  }

  set(uri: vscode.Uri, text: string): void {
    if (this.text(uri) === text) return;
    const settings = vscode.workspace.getConfiguration("files", uri);
    const readsUtf8 = settings.get("encoding") === "utf8" && !settings.get("autoGuessEncoding");
    const bom = readsUtf8 ? "" : "\ufeff"; // which overrides those settings
    this.store(uri, new TextEncoder().encode(bom + text));
    this.changes.fire([{ type: vscode.FileChangeType.Changed, uri }]);
  }

  stat(uri: vscode.Uri): vscode.FileStat {
    const { data, mtime } = this.find(uri);
    return { type: vscode.FileType.File, ctime: 0, mtime, size: data.length };
  }

  readFile(uri: vscode.Uri): Uint8Array {
    return this.find(uri).data;
  }

  writeFile(uri: vscode.Uri, data: Uint8Array): void {
    if (!this.mayWrite(uri)) throw new vscode.FileSystemError(REFUSAL);
    this.store(uri, data);
  }

  delete(uri: vscode.Uri): void {
    this.files.delete(uri.toString());
  }

  watch(): vscode.Disposable {
    return new vscode.Disposable(() => {});
  }

  readDirectory(): [] {
    return [];
  }

  createDirectory(): void {}

  rename(uri: vscode.Uri): void {
    throw vscode.FileSystemError.NoPermissions(uri);
  }

  private store(uri: vscode.Uri, data: Uint8Array): void {
    const mtime = Math.max(Date.now(), (this.files.get(uri.toString())?.mtime ?? 0) + 1);
    this.files.set(uri.toString(), { data, mtime });
  }

  private find(uri: vscode.Uri) {
    const file = this.files.get(uri.toString());
    if (!file) throw vscode.FileSystemError.FileNotFound(uri);
    return file;
  }
}

/** `owner` is an approval or a turn, and `name` is the backend's name for the file. */
export function virtualUri(scheme: string, owner: string, name: string): vscode.Uri {
  return vscode.Uri.from({
    scheme,
    path: `/${name.replace(/^\/+/, "")}`,
    query: JSON.stringify([owner, name, WINDOW_ID]),
  });
}

export function parseVirtual(uri: vscode.Uri): { owner: string; name: string; isFromThisWindow: boolean } {
  const [owner, name, windowId] = JSON.parse(uri.query) as [string, string, string?];
  return { owner, name, isFromThisWindow: windowId === WINDOW_ID };
}
