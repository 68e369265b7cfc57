// Sets everything up, installs the extension and opens the editor: npm start [-- FOLDER]
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import net from "node:net";
import path from "node:path";
import { cache, obtain } from "./programs.mjs";
import { fail, root, run, which } from "./setup.mjs";

/** The port is the same each time, since the browser keeps the editor's secrets by address. */
const PREFERRED_PORT = 8377;
const INSTALL_FLAGS = ["--install-extension", path.join(root, "dist", "creor.vsix"), "--force"];
const SERVER_FLAGS = [
  "--disable-telemetry",
  "--disable-update-check",
  "--disable-proxy",
  "--disable-getting-started-override",
];

/** Returns the wanted port if it is free, and any free port otherwise. */
function freePort(wanted) {
  return new Promise((resolve) => {
    const probe = net.createServer();
    probe.once("error", () => resolve(freePort(0)));
    probe.listen(wanted, "127.0.0.1", () => {
      const { port } = probe.address();
      probe.close(() => resolve(port));
    });
  });
}

/** A new profile would open VS Code's own chat, which is easily mistaken for Creor's. */
function writeFirstSettings(file) {
  if (existsSync(file)) return;
  const settings = {
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.startupEditor": "none",
  };
  mkdirSync(path.dirname(file), { recursive: true });
  writeFileSync(file, JSON.stringify(settings, null, 2));
}

/** Gives code-server a profile of its own, and returns the flags that select it. */
function prepareProfile(password) {
  const profile = path.join(cache, "profile");
  mkdirSync(profile, { recursive: true, mode: 0o700 });
  const config = path.join(profile, "config.yaml");
  writeFileSync(config, `auth: password\npassword: "${password}"\n`, { mode: 0o600 });
  const data = path.join(profile, "data");
  writeFirstSettings(path.join(data, "User", "settings.json"));
  const extensions = path.join(profile, "extensions");
  return ["--config", config, "--user-data-dir", data, "--extensions-dir", extensions];
}

function serverEnvironment(program) {
  // conda-forge's code-server brings its own Node, which has to come first on PATH.
  const env = { ...process.env, PATH: path.dirname(program) + path.delimiter + process.env.PATH };
  // These variables would override the password and the address.
  for (const name of ["PASSWORD", "HASHED_PASSWORD", "PORT", "CODE_SERVER_HOST"]) delete env[name];
  return env;
}

function openInBrowser(url) {
  const browser = which("xdg-open", "open");
  if (browser && process.stdout.isTTY) spawn(browser, [url], { stdio: "ignore" }).unref();
}

/** Runs VS Code in the browser, for a machine that has no desktop editor. */
async function runCodeServer(folder) {
  const program = which("code-server") ?? obtain("code-server");
  if (!program) fail("No editor was found, and code-server could not be fetched. Install VS Code.");
  const password = randomBytes(12).toString("hex");
  const profileFlags = prepareProfile(password);
  const env = serverEnvironment(program);
  run(program, [...profileFlags, ...INSTALL_FLAGS], { env });

  const address = `127.0.0.1:${await freePort(PREFERRED_PORT)}`;
  const args = [...profileFlags, ...SERVER_FLAGS, "--bind-addr", address, folder];
  const server = spawn(program, args, { env, stdio: ["ignore", "pipe", "inherit"] });
  server.stdout.on("data", (text) => {
    if (!String(text).includes("listening on http")) return;
    const url = `http://${address}/?folder=${encodeURIComponent(folder)}`;
    console.log(`\nOpen ${url}\nPassword: ${password}\nPress Ctrl+C to stop the editor.`);
    openInBrowser(url);
  });
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => server.kill(signal));
  server.on("exit", (code) => process.exit(code ?? 0));
}

const folder = path.resolve(process.env.INIT_CWD ?? ".", process.argv[2] ?? ".");
if (!existsSync(folder)) fail(`There is no folder ${folder}.`);

run(process.execPath, ["scripts/build.mjs", "--package", "--local"]);
const desktopEditor = which("code", "codium");
if (desktopEditor) {
  run(desktopEditor, INSTALL_FLAGS);
  run(desktopEditor, [folder]);
} else {
  await runCodeServer(folder);
}
