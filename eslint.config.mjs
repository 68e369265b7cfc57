import js from "@eslint/js";
import ts from "typescript-eslint";

export default ts.config(
  { ignores: ["extension/dist", ".venv", "test-results"] },
  js.configs.recommended,
  {
    files: ["extension/**/*.{ts,tsx}"],
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
  },
  {
    files: ["**/*.mjs"],
    languageOptions: { globals: { console: "readonly", process: "readonly", URL: "readonly" } },
  },
);
