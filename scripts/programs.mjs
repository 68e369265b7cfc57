// Installs programs from conda-forge into a cache that all checkouts share.
import { existsSync, rmSync, writeFileSync } from "node:fs";
import os from "node:os";
import path from "node:path";
import { pipInstall, succeeds, venvProgram, which } from "./setup.mjs";

export const cache = path.join(process.env.XDG_CACHE_HOME ?? path.join(os.homedir(), ".cache"), "creor-dev");

const VARIABLE_PREFIX = "CREOR_TEST_";
/** This maps each program to the package that provides it. */
const PACKAGES = {
  "code-server": "code-server",
  hx: "helix",
  "llama-server": "llama.cpp=*=cpu*",
  nvim: "nvim",
  pwsh: "powershell",
  "python3.9": "python=3.9",
  "python3.13": "python=3.13",
  sshd: "openssh",
  tmux: "tmux",
};
/** Only the slow tests need these language servers. They take Rust's from the PATH. */
const SLOW_TEST_PACKAGES = {
  clangd: "clang-tools=22 clang-22", // The second has headers such as stddef.h, for the same version.
  gopls: "gopls go-nocgo",
  jdtls: "jdtls",
  "pyright-langserver": "pyright nodejs>=20",
};
const ALL_PACKAGES = { ...PACKAGES, ...SLOW_TEST_PACKAGES };

/** Installs a program if need be. Returns its path, or undefined if it cannot be installed. */
export function obtain(name) {
  const prefix = path.join(cache, name);
  const completeMarker = path.join(prefix, "complete");
  if (!existsSync(completeMarker)) {
    console.log(`Getting ${name} from conda-forge…`);
    rmSync(prefix, { recursive: true, force: true });
    if (!install(prefix, ALL_PACKAGES[name].split(" "))) return undefined;
    writeFileSync(completeMarker, "");
  }
  return path.join(prefix, "bin", name);
}

/** The tests find a program's path in this environment variable. */
function variableOfProgram(name) {
  return VARIABLE_PREFIX + name.toUpperCase().replace(/[-.]/, "_");
}

export function programOfVariable(variable) {
  const name = Object.keys(ALL_PACKAGES).find((each) => variableOfProgram(each) === variable);
  return name ?? variable.replace(VARIABLE_PREFIX, "").toLowerCase();
}

/** Installs every program, and returns their paths as environment variables. */
export function obtainAll({ forSlowTests = false } = {}) {
  const names = Object.keys(forSlowTests ? ALL_PACKAGES : PACKAGES);
  return Object.fromEntries(names.map((name) => [variableOfProgram(name), obtain(name)]));
}

/** Uses conda if the machine has it, and the py-rattler library otherwise. */
function install(prefix, specs) {
  const conda = which("micromamba", "mamba", "conda");
  if (conda) {
    const channelFlags = ["--override-channels", "-c", "conda-forge"];
    return succeeds(conda, ["create", "-y", "-q", "-p", prefix, ...channelFlags, ...specs]);
  }
  pipInstall("py-rattler");
  return succeeds(venvProgram("python"), ["scripts/conda_install.py", "conda-forge", prefix, ...specs]);
}
