// Tells the backend which Python interpreter the user has chosen.
import * as os from "node:os";
import * as path from "node:path";
import * as vscode from "vscode";

/** This is the part of the Python extension's API that Creor uses. */
interface PythonApi {
  environments?: { getActiveEnvironmentPath(folder: vscode.Uri): { path: string } };
}

async function selectedInPythonExtension(folder: vscode.Uri): Promise<string | undefined> {
  const extension = vscode.extensions.getExtension<PythonApi | undefined>("ms-python.python");
  try {
    const api = await extension?.activate();
    return api?.environments?.getActiveEnvironmentPath(folder).path;
  } catch {
    return undefined; // VS Code reports an extension that fails to start, and the setting still applies.
  }
}

function namedInSettings(folder: vscode.Uri): string | undefined {
  const setting = vscode.workspace.getConfiguration("python", folder).get<unknown>("defaultInterpreterPath");
  if (typeof setting !== "string") return undefined;
  return setting
    .replace("${workspaceFolder}", () => folder.fsPath)
    .replace(/^(~|\$\{userHome\})/, () => os.homedir());
}

/** Returns the absolute path of the interpreter or of its environment, or null if none is chosen. */
export async function pythonInterpreter({ uri }: { uri: string }): Promise<string | null> {
  const folder = vscode.Uri.parse(uri);
  const chosen = (await selectedInPythonExtension(folder)) ?? namedInSettings(folder);
  // "python" is the default, which stands for whichever one is on PATH.
  if (!chosen || chosen === "python") return null;
  return path.resolve(folder.fsPath, chosen);
}
