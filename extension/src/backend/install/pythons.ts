// Finds programs on PATH, and among them a Python that can run the backend.
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import * as path from "node:path";
import { promisify } from "node:util";

export const IS_WINDOWS = process.platform === "win32";
export const EXE_SUFFIX = IS_WINDOWS ? ".exe" : "";
const PYTHON_NAMES = ["python3", "python", "python3.14", "python3.13", "python3.12", "python3.11", "py"];
const VERSION_CHECK = "import sys; sys.exit(sys.version_info < (3, 11))";
/** Debian and Ubuntu keep `ensurepip`, which `venv` needs, in a package that is often missing. */
const VENV_CHECK = "import ensurepip, venv";

export interface Python {
  program: string;
  hasVenv: boolean;
}

/** Skips the relative entries of PATH, so that a workspace cannot choose the program. */
export function findOnPath(name: string): string[] {
  const folders = (process.env.PATH ?? "").split(path.delimiter).filter((folder) => path.isAbsolute(folder));
  return folders.map((folder) => path.join(folder, name + EXE_SUFFIX)).filter(existsSync);
}

/** Returns a Python that is new enough, and prefers one that can make a virtual environment. */
export async function findPython(cwd: string): Promise<Python | undefined> {
  let withoutVenv: Python | undefined;
  for (const program of PYTHON_NAMES.flatMap(findOnPath)) {
    if (isApplesPython(program)) continue;
    if (!(await succeeds(program, VERSION_CHECK, cwd))) continue;
    if (await succeeds(program, VENV_CHECK, cwd)) return { program, hasVenv: true };
    withoutVenv ??= { program, hasVenv: false };
  }
  return withoutVenv;
}

/** This one is too old, and running it may open a dialog that offers Apple's developer tools. */
function isApplesPython(program: string): boolean {
  return process.platform === "darwin" && program === "/usr/bin/python3";
}

async function succeeds(python: string, code: string, cwd: string): Promise<boolean> {
  try {
    await promisify(execFile)(python, ["-I", "-c", code], { cwd, timeout: 10_000 });
    return true;
  } catch {
    return false;
  }
}
