// Sets everything up and runs the checks. Arguments go to pytest.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { obtainAll, programOfVariable } from "./programs.mjs";
import { fail, root, setUp, succeeds, venvProgram, which } from "./setup.mjs";

const node = process.execPath;
/** The slowest checks come first, so that the two workers finish at about the same time. */
const CHECKS = {
  mypy: [venvProgram("mypy")],
  eslint: [node, "node_modules/eslint/bin/eslint.js"],
  package: [node, "scripts/build.mjs", "--package"],
  tsc: [node, "node_modules/typescript/bin/tsc"],
  generated: [node, "scripts/generate.mjs", "--check"],
  prettier: [node, "node_modules/prettier/bin/prettier.cjs", "--check", "extension", "scripts"],
  "extension unit tests": [node, "scripts/test-extension.mjs"],
  imports: [venvProgram("lint-imports"), "--no-logo"],
  ruff: [venvProgram("ruff"), "check"],
  format: [venvProgram("ruff"), "format", "--check"],
};

/** Prints the output of a check in one piece, and returns whether it passed. */
async function runCheck(name, [program, ...args]) {
  const result = await promisify(execFile)(program, args, { cwd: root }).catch((error) => error);
  console.log(`── ${name}\n${result.stdout ?? result}${result.stderr ?? ""}`);
  return !(result instanceof Error);
}

/** Runs two checks at a time, and returns the names of those that failed. */
async function runChecks() {
  const queue = Object.entries(CHECKS);
  const failed = [];
  async function worker() {
    while (queue.length) {
      const [name, command] = queue.shift();
      const passed = await runCheck(name, command);
      if (!passed) failed.push(name);
    }
  }
  await Promise.all([worker(), worker()]);
  return failed;
}

function runPytest(programs) {
  console.log("── pytest");
  const args = ["-q", "-n", "2", "--dist", "loadgroup", "--durations", "10", "-m", "not slow"];
  args.push(...process.argv.slice(2)); // A later `-m` replaces the one above.
  return succeeds(venvProgram("pytest"), args, { env: { ...process.env, ...programs } });
}

function warnOfMissingPrograms(variables) {
  const names = variables.map(programOfVariable).join(", ");
  const rule = "!".repeat(72);
  console.error(`\n${rule}\nNOT TESTED with ${names}, which could not be found or installed.\n${rule}`);
}

setUp({ dev: true });
const programs = {
  ...obtainAll({ forSlowTests: process.argv.slice(2).some((argument) => /^slow\b/.test(argument)) }),
  CREOR_TEST_CHROMIUM:
    process.env.CREOR_TEST_CHROMIUM ?? which("chromium", "chromium-browser", "google-chrome"),
};

const failed = await runChecks();
if (!runPytest(programs)) failed.push("pytest");

const missing = Object.keys(programs).filter((variable) => !programs[variable]);
if (missing.length) {
  warnOfMissingPrograms(missing);
  if (process.env.CI) failed.push("missing programs");
}
if (failed.length) fail(`Failed: ${failed.join(", ")}`);
