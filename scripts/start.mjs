// Sets everything up, installs the extension and opens the editor: npm start [-- FOLDER]
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import net from "node:net";
import path from "node:path";
import { cache, obtain } from "./programs.mjs";
import { fail, root, run, which } from "./setup.mjs";

const folder = path.resolve(process.env.INIT_CWD ?? ".", process.argv[2] ?? ".");
if (!existsSync(folder)) fail(`There is no folder ${folder}.`);

run(process.execPath, ["scripts/build.mjs", "--package", "--local"]);
const install = ["--install-extension", path.join(root, "dist", "creor.vsix"), "--force"];

const desktop = which("code", "codium");
if (desktop) {
  run(desktop, install);
  run(desktop, [folder]);
} else {
  const server = which("code-server") ?? obtain("code-server");
  await serve(server ?? fail("No editor was found, and code-server could not be fetched. Install VS Code."));
}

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

async function serve(program) {
  const profile = path.join(cache, "profile");
  mkdirSync(profile, { recursive: true, mode: 0o700 });
  const password = randomBytes(12).toString("hex");
  const config = path.join(profile, "config.yaml");
  writeFileSync(config, `auth: password\npassword: "${password}"\n`, { mode: 0o600 });
  const flags = [
    "--config",
    config,
    "--user-data-dir",
    path.join(profile, "data"),
    "--extensions-dir",
    path.join(profile, "extensions"),
  ];
  // conda-forge's code-server brings its own Node, which has to lead PATH.
  const env = { ...process.env, PATH: path.dirname(program) + path.delimiter + process.env.PATH };
  for (const name of ["PASSWORD", "HASHED_PASSWORD", "PORT", "CODE_SERVER_HOST"]) delete env[name];
  run(program, [...flags, ...install], { env });

  // The same port each time, since the browser keeps the editor's secrets by address.
  const address = `127.0.0.1:${await freePort(8377)}`;
  const quiet = [
    "--disable-telemetry",
    "--disable-update-check",
    "--disable-proxy",
    "--disable-getting-started-override",
  ];
  const child = spawn(program, [...flags, ...quiet, "--bind-addr", address, folder], {
    env,
    stdio: ["ignore", "pipe", "inherit"],
  });
  child.stdout.on("data", (text) => {
    if (!String(text).includes("listening on http")) return;
    const url = `http://${address}/?folder=${encodeURIComponent(folder)}`;
    console.log(`\nOpen ${url}\nPassword: ${password}\nCtrl+C ends it.`);
    const browser = which("xdg-open", "open");
    if (browser && process.stdout.isTTY) spawn(browser, [url], { stdio: "ignore" }).unref();
  });
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => child.kill(signal));
  child.on("exit", (code) => process.exit(code ?? 0));
}
