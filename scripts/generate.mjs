// Writes the files that are generated from the backend's models. With --check it writes nothing, and
// fails if one is out of date.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { fail, root, setUp, venvProgram } from "./setup.mjs";

setUp();
const { compile } = await import("json-schema-to-typescript");
const description = execFileSync(venvProgram("python"), ["scripts/describe.py"], { cwd: root });
const models = JSON.parse(description);
const bannerComment = "// Generated from backend/creor/lsp/rpc/wire.py by `npm run generate`.";
const files = {
  "extension/src/wire.generated.ts": await compile(models.wire, "Wire", {
    bannerComment,
    additionalProperties: false,
  }),
  "creor.schema.json": `${JSON.stringify(models.config, null, 2)}\n`,
  "docs/tools.md": models.tools,
};

/** Git may have given the file Windows line endings. */
function isUpToDate(file, text) {
  return existsSync(file) && readFileSync(file, "utf8").replaceAll("\r\n", "\n") === text;
}

const onlyChecks = process.argv.includes("--check");
for (const [name, text] of Object.entries(files)) {
  const file = path.join(root, name);
  if (!onlyChecks) writeFileSync(file, text);
  else if (!isUpToDate(file, text)) fail(`${name} is out of date. Run: npm run generate`);
}
