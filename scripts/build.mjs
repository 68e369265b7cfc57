// Bundles the extension. With --package it also writes dist/creor.vsix.
import { mkdirSync, rmSync } from "node:fs";
import path from "node:path";
import { root, run, setUp, venvProgram } from "./setup.mjs";

const isPackaging = process.argv.includes("--package");
// A build for this machine runs the checkout's own backend. Any other build includes a wheel.
const isLocal = !isPackaging || process.argv.includes("--local");

setUp();
const { build } = await import("esbuild"); // This package exists only after `setUp`.
const outdir = path.join(root, "extension", "dist");
rmSync(outdir, { recursive: true, force: true });
const commonOptions = {
  absWorkingDir: root,
  outdir,
  bundle: true,
  minify: isPackaging,
  sourcemap: !isPackaging,
};
await Promise.all([
  build({
    ...commonOptions,
    entryPoints: ["extension/src/extension.ts"],
    platform: "node",
    external: ["vscode"],
    define: { CHECKOUT_BACKEND: JSON.stringify(isLocal ? venvProgram("creor") : "") },
  }),
  build({
    ...commonOptions,
    entryPoints: { panel: "extension/webview/main.tsx" },
    loader: { ".ttf": "file" },
  }),
]);

if (!isLocal) {
  const wheelFolder = path.join(outdir, "backend");
  run(venvProgram("python"), ["-m", "pip", "wheel", "-q", "--no-deps", "--wheel-dir", wheelFolder, "."]);
}

if (isPackaging) {
  mkdirSync(path.join(root, "dist"), { recursive: true });
  const flags = ["--no-dependencies", "--allow-missing-repository", "--no-rewrite-relative-links"];
  const vsce = path.join("node_modules", "@vscode", "vsce", "vsce");
  run(process.execPath, [vsce, "package", ...flags, "--out", "dist/creor.vsix"], {
    stdio: ["ignore", "ignore", "inherit"],
  });
  console.log("Wrote dist/creor.vsix");
}
