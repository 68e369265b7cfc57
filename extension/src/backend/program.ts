// Finds the `creor` program, or installs the wheel that is bundled with the extension.
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readdir, readFile, rm, writeFile } from "node:fs/promises";
import * as path from "node:path";
import { promisify } from "node:util";
import * as vscode from "vscode";

/** The build sets this to the checkout's own program, or to "" in a package for other machines. */
declare const CHECKOUT_BACKEND: string;

const IS_WINDOWS = process.platform === "win32";
export const EXE_SUFFIX = IS_WINDOWS ? ".exe" : "";
const PYTHONS = ["python3", "python", "python3.14", "python3.13", "python3.12", "python3.11", "py"];
const VERSION_CHECK = "import sys; sys.exit(sys.version_info < (3, 11))";
/** This file is written last, so an environment without it is incomplete. */
const INSTALLED_MARKER = "installed";

const run = promisify(execFile);
const programIn = (venv: string, name: string) =>
  path.join(venv, IS_WINDOWS ? "Scripts" : "bin", name + EXE_SUFFIX);

/** Skips the relative entries of PATH, so that a workspace cannot choose the program. */
function findOnPath(name: string): string[] {
  const folders = (process.env.PATH ?? "").split(path.delimiter).filter((folder) => path.isAbsolute(folder));
  return folders.map((folder) => path.join(folder, name + EXE_SUFFIX)).filter(existsSync);
}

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
  return found ?? bundledProgram(context, log);
}

/** Returns the program of the bundled wheel, which is installed the first time. */
async function bundledProgram(
  context: vscode.ExtensionContext,
  log: vscode.LogOutputChannel,
): Promise<string> {
  const wheel = await findWheel(context.asAbsolutePath("extension/dist/backend"));
  const hash = createHash("sha256").update(await readFile(wheel));
  const prefix = `${hash.digest("hex").slice(0, 12)}-`;
  const storage = path.join(context.globalStorageUri.fsPath, "backend");
  await mkdir(storage, { recursive: true });
  const venvNames = await readdir(storage);
  const isComplete = (name: string) => existsSync(path.join(storage, name, INSTALLED_MARKER));
  const installed = venvNames.find((name) => name.startsWith(prefix) && isComplete(name));
  if (installed) {
    // Old versions go now and not right after an update, when another window may still run one.
    for (const outdated of venvNames.filter((name) => !name.startsWith(prefix))) {
      rm(path.join(storage, outdated), { recursive: true }).catch((error: unknown) =>
        log.warn(String(error)),
      );
    }
    return programIn(path.join(storage, installed), "creor");
  }
  const python = await findPython(storage);
  // The folder gets a unique name, since two windows may be installing at once.
  const venv = await mkdtemp(path.join(storage, prefix));
  try {
    await install(python, wheel, venv);
  } catch (cause) {
    log.error(String(cause));
    await rm(venv, { recursive: true, force: true });
    const advice =
      "Check that Python has its venv module and can download packages. The log has the details.";
    throw new Error(`Creor's backend could not be installed. ${advice}`, { cause });
  }
  return programIn(venv, "creor");
}

async function findWheel(folder: string): Promise<string> {
  const names = existsSync(folder) ? await readdir(folder) : [];
  const wheel = names.find((name) => name.endsWith(".whl"));
  if (!wheel) throw new Error("The creor program was not found. Run `npm start` again, or set creor.path.");
  return path.join(folder, wheel);
}

async function findPython(cwd: string): Promise<string> {
  for (const python of PYTHONS.flatMap(findOnPath)) {
    try {
      await run(python, ["-I", "-c", VERSION_CHECK], { cwd, timeout: 10_000 });
      return python;
    } catch {
      // This Python is too old or broken, so the next one is tried.
    }
  }
  throw new Error("Creor needs Python 3.11 or later on PATH. Install it, then restart the editor.");
}

async function install(python: string, wheel: string, venv: string): Promise<void> {
  const options = { location: vscode.ProgressLocation.Notification, title: "Setting up Creor" };
  await vscode.window.withProgress(options, async (progress) => {
    progress.report({ message: "Creating its Python environment." });
    await run(python, ["-I", "-m", "venv", venv], { cwd: venv });
    progress.report({ message: "Installing its packages. This happens only once." });
    // The pins of constraints.txt are not used, since they may not fit the user's Python.
    await run(programIn(venv, "python"), ["-I", "-m", "pip", "install", "-q", wheel], {
      cwd: venv,
    });
    await writeFile(path.join(venv, INSTALLED_MARKER), "");
  });
}
