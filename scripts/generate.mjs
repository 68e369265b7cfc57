// Writes the files that derive from the backend's models. With --check it fails where one is stale.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { fail, root, setUp, venvProgram } from "./setup.mjs";

setUp();
const { compile } = await import("json-schema-to-typescript");
const models = JSON.parse(execFileSync(venvProgram("python"), ["scripts/describe.py"], { cwd: root }));
const bannerComment = "// Generated from backend/creor/lsp/rpc/wire.py by `npm run generate`.";
const files = {
  "extension/src/wire.generated.ts": await compile(models.wire, "Wire", {
    bannerComment,
    additionalProperties: false,
  }),
  "creor.schema.json": `${JSON.stringify(models.config, null, 2)}\n`,
  "docs/tools.md": models.tools,
};
for (const [name, text] of Object.entries(files)) {
  const file = path.join(root, name);
  if (!process.argv.includes("--check")) writeFileSync(file, text);
  else if (!existsSync(file) || readFileSync(file, "utf8").replaceAll("\r\n", "\n") !== text) {
    fail(`${name} is out of date. Run: npm run generate`);
  }
}
