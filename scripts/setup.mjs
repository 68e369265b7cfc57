// Installs what the checkout needs. It uses only Node's own modules, since it runs first.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("..", import.meta.url));
const isWindows = process.platform === "win32";
const venv = path.join(root, ".venv");

export function venvProgram(name) {
  if (isWindows) return path.join(venv, "Scripts", `${name}.exe`);
  return path.join(venv, "bin", name);
}

/** Returns the path of the first of these programs that is on PATH. */
export function which(...names) {
  const folders = (process.env.PATH ?? "").split(path.delimiter).filter(path.isAbsolute);
  const suffixes = isWindows ? [".exe", ".cmd"] : [""];
  for (const name of names) {
    const candidates = folders.flatMap((folder) =>
      suffixes.map((suffix) => path.join(folder, name + suffix)),
    );
    const found = candidates.find(existsSync);
    if (found) return found;
  }
  return undefined;
}

/** Runs a program in the checkout, and returns whether it succeeded. */
export function succeeds(program, args, options = {}) {
  // Windows runs a .cmd file only through its shell.
  const shell = program.endsWith(".cmd");
  const [name, ...rest] = [program, ...args].map((word) => (shell ? `"${word}"` : word));
  return spawnSync(name, rest, { cwd: root, stdio: "inherit", shell, ...options }).status === 0;
}

export function fail(message) {
  console.error(`\n${message}`);
  process.exit(1);
}

/** Runs a program in the checkout, and exits if it fails. */
export function run(program, args, options) {
  if (!succeeds(program, args, options)) fail(`Failed: ${[program, ...args].join(" ")}`);
}

/** Runs `install` unless the stamp shows that it ran on the same inputs. */
function installOnce(stamp, inputs, install) {
  const hash = createHash("sha256").update(root);
  for (const name of inputs) hash.update(readFileSync(path.join(root, name)));
  const digest = hash.digest("hex");
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === digest) return;
  install();
  writeFileSync(stamp, digest);
}

function findPython() {
  const versionCheck = ["-c", "import sys; sys.exit(sys.version_info < (3, 11))"];
  const names = ["python3", "python", "python3.14", "python3.13", "python3.12", "python3.11", "py"];
  const found = names.find((name) => succeeds(name, versionCheck, { stdio: "ignore" }));
  if (!found) fail("Creor needs Python 3.11 or later on PATH. Install it, and try again.");
  return found;
}

export function pipInstall(...requirements) {
  run(venvProgram("python"), ["-m", "pip", "install", "-q", "-c", "constraints.txt", ...requirements]);
}

/** Creates .venv and installs the Python and Node packages, unless they are up to date. */
export function setUp({ dev = false } = {}) {
  if (!existsSync(venvProgram("pip")) && !succeeds(findPython(), ["-m", "venv", venv])) {
    fail("Python cannot make a virtual environment. On Debian or Ubuntu, install python3-venv.");
  }
  const inputs = ["pyproject.toml", "constraints.txt"];
  installOnce(path.join(venv, dev ? "installed-dev" : "installed"), inputs, () => {
    console.log("Installing the Python packages…");
    pipInstall("-e", dev ? ".[dev]" : ".");
  });
  // The development packages include the others, so this only writes their stamp.
  installOnce(path.join(venv, "installed"), inputs, () => {});
  installOnce(path.join(root, "node_modules", ".installed"), ["package-lock.json"], () => {
    console.log("Installing the Node packages…");
    const quiet = ["--no-audit", "--no-fund", "--loglevel=error"];
    run(which("npm") ?? "npm", ["ci", "--ignore-scripts", "--include=dev", ...quiet]);
  });
}
