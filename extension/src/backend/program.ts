// Finds the `creor` program, or installs the wheel that is bundled with the extension.
import { existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import * as path from "node:path";
import * as vscode from "vscode";
import { Installer, type InstallerUi } from "./install/installer";
import { findOnPath } from "./install/pythons";

/** The build sets this to the checkout's own program, or to "" in a package for other machines. */
declare const CHECKOUT_BACKEND: string;

/** Tries the setting, then the checkout, then PATH, and at last the bundled wheel. */
export async function findProgram(
  context: vscode.ExtensionContext,
  log: vscode.LogOutputChannel,
): Promise<string> {
  // The setting has machine scope, so a workspace cannot choose the program here either.
  const configured = vscode.workspace.getConfiguration("creor").get<string>("path")?.trim();
  if (configured) {
    if (path.isAbsolute(configured) && existsSync(configured)) return configured;
    throw new Error(
      `The setting creor.path is ${configured}, which is not the absolute path of a program. Correct it, or clear it.`,
    );
  }
  const found = [CHECKOUT_BACKEND, ...findOnPath("creor")].find(existsSync);
  if (found) return found;
  const wheel = await findWheel(context.asAbsolutePath("extension/dist/backend"));
  return new Installer(wheel, context.globalStorageUri.fsPath, installerUi(log)).program();
}

async function findWheel(folder: string): Promise<string> {
  const names = existsSync(folder) ? await readdir(folder) : [];
  const wheel = names.find((name) => name.endsWith(".whl"));
  if (!wheel) throw new Error("The creor program was not found. Run `npm start` again, or set creor.path.");
  return path.join(folder, wheel);
}

function installerUi(log: vscode.LogOutputChannel): InstallerUi {
  return {
    async confirmDownload(question, detail) {
      const answer = await vscode.window.showInformationMessage(
        question,
        { modal: true, detail },
        "Download",
      );
      return answer !== undefined;
    },
    async withProgress(task) {
      const location = vscode.ProgressLocation.Notification;
      const options = { location, title: "Setting up Creor", cancellable: true };
      await vscode.window.withProgress(options, (progress, token) => {
        const cancellation = new AbortController();
        token.onCancellationRequested(() => cancellation.abort());
        return task({ report: (message) => progress.report({ message }), signal: cancellation.signal });
      });
    },
    log: (message) => log.error(message),
  };
}
