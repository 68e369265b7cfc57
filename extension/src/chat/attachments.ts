// Puts files into the composer: an image as a thumbnail, and anything else as a pill.
import * as vscode from "vscode";
import type { Chat } from "./chat";

const IMAGE_NAME = /\.(png|jpe?g|gif|webp)$/i;
/** A larger image stays a pill, and the backend scales or refuses it as it does a mentioned one. */
const MAX_THUMBNAIL_BYTES = 3_500_000;

async function imageAt(uri: vscode.Uri): Promise<string | undefined> {
  if (!IMAGE_NAME.test(uri.path)) return undefined;
  if ((await vscode.workspace.fs.stat(uri)).size > MAX_THUMBNAIL_BYTES) return undefined;
  return Buffer.from(await vscode.workspace.fs.readFile(uri)).toString("base64");
}

/** A remote window's own side calls the files of this machine `vscode-remote:`. */
function asLocal(uri: vscode.Uri): vscode.Uri {
  return uri.scheme === "vscode-remote" ? vscode.Uri.file(uri.path) : uri;
}

export async function attach(chat: Chat, uris: vscode.Uri[]): Promise<void> {
  const images: string[] = [];
  const files: string[] = [];
  for (const uri of uris.map(asLocal)) {
    if (uri.scheme !== "file") throw new Error("Only files and folders can be attached.");
    const image = await imageAt(uri);
    if (image) images.push(image);
    else files.push(uri.with({ fragment: "" }).toString());
  }
  chat.set({ returnedMessage: { text: "", images, files } });
}

export async function chooseAttachments(chat: Chat): Promise<void> {
  const uris = await vscode.window.showOpenDialog({
    title: "Creor: Attach Files",
    openLabel: "Attach",
    canSelectMany: true,
    defaultUri: chat.folder ? vscode.Uri.parse(chat.folder) : undefined,
  });
  if (uris) await attach(chat, uris);
}
