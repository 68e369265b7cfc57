// Finds the ripgrep that comes with VS Code.
import { existsSync } from "node:fs";
import * as path from "node:path";
import { EXE_SUFFIX } from "./install/pythons";

const MODULE_FOLDERS = ["node_modules", "node_modules.asar.unpacked"];
/** VS Code 1.122 moved the program from the second of these folders to the first. */
const PROGRAM_FOLDERS = [
  `@vscode/ripgrep-universal/bin/${process.platform}-${process.arch}`,
  "@vscode/ripgrep/bin",
];

export function findRipgrep(appRoot: string): string | undefined {
  const candidates = PROGRAM_FOLDERS.flatMap((folder) =>
    MODULE_FOLDERS.map((modules) => path.join(appRoot, modules, folder, `rg${EXE_SUFFIX}`)),
  );
  return candidates.find(existsSync);
}
