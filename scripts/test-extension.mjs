// Runs the extension's unit tests, which need no editor. Arguments go to `node --test`.
import { readdirSync, rmSync } from "node:fs";
import path from "node:path";
import { root, run, setUp } from "./setup.mjs";

setUp();
const { build } = await import("esbuild"); // This package exists only after `setUp`.

function filesIn(folder, suffix) {
  const names = readdirSync(folder).filter((name) => name.endsWith(suffix));
  return names.map((name) => path.join(folder, name));
}

// Node 20 cannot run TypeScript, so each test file is bundled first.
const outdir = path.join(root, "build", "extension-tests");
rmSync(outdir, { recursive: true, force: true });
await build({
  absWorkingDir: root,
  entryPoints: filesIn(path.join(root, "extension", "test"), ".test.ts"),
  outdir,
  bundle: true,
  platform: "node",
  sourcemap: true,
});
const flags = ["--enable-source-maps", "--test", "--test-reporter=spec", ...process.argv.slice(2)];
run(process.execPath, [...flags, ...filesIn(outdir, ".js")]);
