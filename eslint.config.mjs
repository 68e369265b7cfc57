import js from "@eslint/js";
import ts from "typescript-eslint";

/** These are the folders of extension/src. Each may import only from those after it. */
const LAYERS = ["review", "chat", "backend", "editor", "shared"];

const NO_ENTRY_FILES = {
  regex: "^\\.\\./(?!wire\\.generated$)[^/]+$",
  message: "The files at the top of extension/src connect the folders. No folder may import them.",
};
const NO_WEBVIEW = {
  regex: "/webview/",
  message: "The extension host may not import the webview. Move what both need to src/shared.",
};
const NO_HOST_API = {
  regex: "^(vscode|node:)",
  message: "This code runs in the webview, which has neither VS Code's API nor Node's.",
};
const ONLY_SHARED = {
  regex: "/src/(?!shared/|wire\\.generated$)",
  message: "The webview may import only src/shared and the generated types.",
};

function forbidImports(files, patterns) {
  return { files: [files], rules: { "no-restricted-imports": ["error", { patterns }] } };
}

function layerRules(layer, index) {
  const higherLayers = LAYERS.slice(0, index).map((higher) => ({
    regex: `^(\\.\\./)+${higher}/`,
    message: `Imports point down, and ${higher}/ is above ${layer}/.`,
  }));
  const patterns = [...higherLayers, NO_ENTRY_FILES, NO_WEBVIEW];
  if (layer === "shared") patterns.push(NO_HOST_API);
  return forbidImports(`extension/src/${layer}/**/*.ts`, patterns);
}

export default ts.config(
  { ignores: ["extension/dist", "build", ".venv", "test-results"] },
  js.configs.recommended,
  {
    files: ["extension/**/*.{ts,tsx}"],
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
  },
  {
    // The test runner awaits each test itself.
    files: ["extension/test/**/*.ts"],
    rules: {
      "@typescript-eslint/no-floating-promises": [
        "error",
        { allowForKnownSafeCalls: [{ from: "package", package: "node:test", name: "test" }] },
      ],
    },
  },
  {
    files: ["**/*.mjs"],
    languageOptions: { globals: { console: "readonly", process: "readonly", URL: "readonly" } },
  },
  {
    files: ["**/*.cjs"],
    languageOptions: { globals: { Buffer: "readonly", console: "readonly", process: "readonly" } },
  },
  {
    files: ["extension/**/*.{ts,tsx}", "scripts/*.mjs"],
    rules: { curly: ["error", "multi-line"], "no-nested-ternary": "error" },
  },
  forbidImports("extension/src/*.ts", [NO_WEBVIEW]),
  ...LAYERS.map(layerRules),
  forbidImports("extension/webview/**/*.{ts,tsx}", [ONLY_SHARED, NO_HOST_API]),
);
