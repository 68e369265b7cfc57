// Finds the TypeScript that comes with VS Code, for projects that have none of their own.
import { existsSync } from "node:fs";
import * as path from "node:path";

export function findTypeScript(appRoot: string): string | undefined {
  const folder = path.join(appRoot, "extensions/node_modules/typescript");
  return existsSync(folder) ? folder : undefined;
}
