// Runs the checks that need neither Linux nor an editor. The workflow runs it on macOS and Windows.
import { fail, setUp, succeeds, venvProgram } from "./setup.mjs";

const UNIT_TESTS = ["edit", "gate", "merging_and_review", "windows_paths"];
const MACOS_UNIT_TESTS = ["journal", "patch", "seatbelt", "termination"];
const MACOS_SCENARIOS = [
  "commands",
  "editing",
  "permissions",
  "plugins",
  "reading",
  "sandbox_everywhere",
  "undo",
  "undo_coverage",
  "worktree",
];

const testsIn = (folder, names) => names.map((name) => `tests/${folder}/test_${name}.py`);

function pytestArguments() {
  const unitTests = testsIn("unit", UNIT_TESTS);
  // The fixtures of conftest.py fork processes, which Windows cannot do.
  if (process.platform === "win32") return ["--noconftest", ...unitTests];
  return [...unitTests, ...testsIn("unit", MACOS_UNIT_TESTS), ...testsIn("scenarios", MACOS_SCENARIOS)];
}

setUp({ dev: true });
const checks = {
  mypy: [venvProgram("mypy")],
  "extension unit tests": [process.execPath, "scripts/test-extension.mjs"],
  pytest: [venvProgram("pytest"), "-q", "-n", "2", ...pytestArguments()],
};
const failed = [];
for (const [name, [program, ...args]] of Object.entries(checks)) {
  console.log(`── ${name}`);
  if (!succeeds(program, args)) failed.push(name);
}
if (failed.length) fail(`Failed: ${failed.join(", ")}`);
