// Installs the backend's wheel into a virtual environment. It needs no editor, so tests can run it.
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readdir, readFile, rm, writeFile } from "node:fs/promises";
import * as path from "node:path";
import { promisify } from "node:util";
import { EXE_SUFFIX, findPython, IS_WINDOWS, type Python } from "./pythons";
import { downloadUv, type Progress } from "./uv";
import { UV_VERSION, UV_WHEELS } from "./uvRelease";

/** uv downloads this version if the machine has no Python that is new enough. */
const DOWNLOADED_PYTHON = "3.13";
/** This file is written last, so an environment without it is incomplete. */
const INSTALLED_MARKER = "installed";
const INSTALLING_PACKAGES = "Installing its packages. This happens only once.";
const MAX_REASON_CHARS = 300;
const UV_WHEEL = UV_WHEELS[`${process.platform}-${process.arch}`];

/** The installer reaches the user through this. */
export interface InstallerUi {
  confirmDownload(question: string, detail: string): Promise<boolean>;
  withProgress(task: (progress: Progress) => Promise<void>): Promise<void>;
  log(message: string): void;
}

/** The user declined or cancelled the install, so it must not start again by itself. */
export class InstallDeclined extends Error {}

function programIn(venv: string, name: string): string {
  return path.join(venv, IS_WINDOWS ? "Scripts" : "bin", name + EXE_SUFFIX);
}

export class Installer {
  private readonly environments: string;
  private readonly uv: string;
  private readonly downloadedPythons: string;

  /** Everything that is installed goes into the folder `storage`. */
  constructor(
    private readonly wheel: string,
    private readonly storage: string,
    private readonly ui: InstallerUi,
  ) {
    this.environments = path.join(storage, "backend");
    this.uv = path.join(storage, "uv", `uv-${UV_VERSION}${EXE_SUFFIX}`);
    this.downloadedPythons = path.join(storage, "python");
  }

  /** Returns the wheel's `creor` program, which is installed the first time. */
  async program(): Promise<string> {
    const hash = createHash("sha256").update(await readFile(this.wheel));
    const prefix = `${hash.digest("hex").slice(0, 12)}-`;
    await mkdir(this.environments, { recursive: true });
    const venv = (await this.findInstalled(prefix)) ?? (await this.install(prefix));
    return programIn(venv, "creor");
  }

  private async findInstalled(prefix: string): Promise<string | undefined> {
    const names = await readdir(this.environments);
    const installed = names
      .filter((name) => name.startsWith(prefix))
      .map((name) => path.join(this.environments, name))
      .find(isUsable);
    if (!installed) return undefined;
    // Old versions go now and not right after an update, when another window may still run one.
    for (const outdated of names.filter((name) => !name.startsWith(prefix))) {
      const removal = rm(path.join(this.environments, outdated), { recursive: true });
      removal.catch((error: unknown) => this.ui.log(String(error)));
    }
    return installed;
  }

  private async install(prefix: string): Promise<string> {
    const python = await findPython(this.storage);
    if (!python?.hasVenv) await this.askForDownloads(python);
    // The folder gets a unique name, since two windows may be installing at once.
    const venv = await mkdtemp(path.join(this.environments, prefix));
    await this.ui.withProgress(async (progress) => {
      try {
        if (python?.hasVenv) await this.installWithPip(python, venv, progress);
        else await this.installWithUv(python, venv, progress);
        await writeFile(path.join(venv, INSTALLED_MARKER), "");
      } catch (cause) {
        await rm(venv, { recursive: true, force: true, maxRetries: 3 });
        if (progress.signal?.aborted) {
          throw new InstallDeclined("Creor's set-up was cancelled. Choose Restart to begin it again.");
        }
        throw new Error(failureMessage(cause, python), { cause });
      }
    });
    return venv;
  }

  /** Asks before uv or a Python is downloaded. An update that finds them in place does not ask. */
  private async askForDownloads(python: Python | undefined): Promise<void> {
    const lack = python
      ? `Creor needs Python's venv module, which ${python.program} lacks.`
      : "Creor needs Python 3.11 or later, and found none.";
    if (!UV_WHEEL) throw new Error(`${lack} ${manualFix(python)}`);
    const downloads = [];
    if (!existsSync(this.uv)) downloads.push("uv, a Python installer, from PyPI");
    if (!python && !existsSync(this.downloadedPythons)) {
      downloads.push(`Python ${DOWNLOADED_PYTHON} from Astral, the maker of uv`);
    }
    if (!downloads.length) return;
    const detail =
      `Creor can download ${downloads.join(", and ")}. Each download is checked against a known ` +
      "checksum, and stays in the extension's own storage. Your PATH and your own Python do not change.";
    if (await this.ui.confirmDownload(lack, detail)) return;
    throw new InstallDeclined(
      `${lack} Choose Restart to be offered the download again. ${manualFix(python)}`,
    );
  }

  private async installWithPip(python: Python, venv: string, progress: Progress): Promise<void> {
    progress.report("Creating its Python environment.");
    await this.run(python.program, ["-I", "-m", "venv", venv], progress);
    progress.report(INSTALLING_PACKAGES);
    // The pins of constraints.txt are not used, since they may not fit the user's Python.
    await this.run(programIn(venv, "python"), ["-I", "-m", "pip", "install", "-q", this.wheel], progress);
  }

  private async installWithUv(python: Python | undefined, venv: string, progress: Progress): Promise<void> {
    if (UV_WHEEL && !existsSync(this.uv)) await downloadUv(UV_WHEEL, this.uv, progress);
    let pythonFlags = ["--python", DOWNLOADED_PYTHON, "--managed-python"];
    if (python) {
      pythonFlags = ["--python", python.program, "--no-python-downloads"];
    } else {
      // uv carries the checksum of each Python that it can download, and refuses any other file.
      progress.report(`Getting Python ${DOWNLOADED_PYTHON}.`);
      await this.runUv(["python", "install", "--no-bin", "--no-registry", DOWNLOADED_PYTHON], progress);
    }
    progress.report("Creating its Python environment.");
    await this.runUv(["venv", "--no-project", ...pythonFlags, venv], progress);
    progress.report(INSTALLING_PACKAGES);
    await this.runUv(["pip", "install", "--python", programIn(venv, "python"), this.wheel], progress);
  }

  private runUv(args: string[], progress: Progress): Promise<void> {
    // The system's certificates include those of a company's proxy.
    const flags = ["--quiet", "--no-cache", "--system-certs", "--color", "never"];
    const variables = { UV_PYTHON_INSTALL_DIR: this.downloadedPythons };
    return this.run(this.uv, [...flags, ...args], progress, variables);
  }

  private async run(program: string, args: string[], { signal }: Progress, variables = {}): Promise<void> {
    const options = { cwd: this.storage, env: { ...process.env, ...variables }, signal };
    try {
      await promisify(execFile)(program, args, options);
    } catch (cause) {
      const { message, stdout = "", stderr = "" } = cause as Error & { stdout?: string; stderr?: string };
      this.ui.log(`${message}\n${stdout}`);
      throw new Error(summaryOf(stderr || stdout || message), { cause });
    }
  }
}

/** Returns the start of a program's error message on one line, without the warnings before it. */
function summaryOf(output: string): string {
  const errorStart = Math.max(0, output.search(/^error\b/im));
  const summary = output.slice(errorStart).trim().replace(/\s+/g, " ");
  if (summary.length <= MAX_REASON_CHARS) return summary;
  return `${summary.slice(0, MAX_REASON_CHARS)}… The log has the rest.`;
}

/** An environment links to its Python, which the user may have removed since. */
function isUsable(venv: string): boolean {
  return existsSync(path.join(venv, INSTALLED_MARKER)) && existsSync(programIn(venv, "python"));
}

function manualFix(python: Python | undefined): string {
  if (python) return "To do without uv, install the module first: sudo apt install python3-venv";
  return "To do without uv, install Python 3.11 or later yourself, and restart the editor.";
}

function failureMessage(cause: unknown, python: Python | undefined): string {
  const reason = cause instanceof Error ? cause.message : String(cause);
  const sentences = [
    "Creor's backend could not be installed.",
    reason.endsWith(".") ? reason : `${reason}.`,
    "Check your connection and your proxy, then choose Restart.",
  ];
  if (!python?.hasVenv) sentences.push(manualFix(python));
  return sentences.join(" ");
}
