// Serves both sides of a diff from memory. The right side is writable, so that the user can amend it.
import * as vscode from "vscode";
import { type Address, decodeAddress, encodeAddress } from "./virtualAddress";

/** These are the URI schemes of a proposal's right side, and of the left side of any diff. */
export const PROPOSAL_SCHEME = "creor-proposal";
export const BASE_SCHEME = "creor-base";

const REFUSAL =
  "This proposal is no longer under review, and it is not the real file. Copy your text or use Save As.";

export class VirtualFiles implements vscode.FileSystemProvider {
  private readonly files = new Map<string, { data: Uint8Array; mtime: number }>();
  private readonly changes = new vscode.EventEmitter<vscode.FileChangeEvent[]>();
  readonly onDidChangeFile = this.changes.event;

  constructor(private readonly mayWrite: (uri: vscode.Uri) => boolean) {}

  text(uri: vscode.Uri): string | undefined {
    const file = this.files.get(uri.toString());
    return file ? new TextDecoder().decode(file.data) : undefined;
  }

  set(uri: vscode.Uri, text: string): void {
    if (this.text(uri) === text) return;
    const settings = vscode.workspace.getConfiguration("files", uri);
    const readsUtf8 = settings.get("encoding") === "utf8" && !settings.get("autoGuessEncoding");
    const bom = readsUtf8 ? "" : "\ufeff"; // A byte order mark overrides those settings.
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
    // VS Code reads a file again only if its time has advanced.
    const previousMtime = this.files.get(uri.toString())?.mtime ?? 0;
    const mtime = Math.max(Date.now(), previousMtime + 1);
    this.files.set(uri.toString(), { data, mtime });
  }

  private find(uri: vscode.Uri) {
    const file = this.files.get(uri.toString());
    if (!file) throw vscode.FileSystemError.FileNotFound(uri);
    return file;
  }
}

export function virtualUri(scheme: string, owner: string, name: string): vscode.Uri {
  return vscode.Uri.from({ scheme, ...encodeAddress(owner, name) });
}

export function parseVirtualUri(uri: vscode.Uri): Address {
  return decodeAddress(uri.query);
}
