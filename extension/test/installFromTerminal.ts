// Runs the extension's installer without an editor, for tests/scenarios/test_first_install.py.
// Its arguments are the wheel, the storage folder and the user's answer: yes, no or cancel.
import { Installer, type InstallerUi } from "../src/backend/install/installer";

const [wheel = "", storage = "", answer] = process.argv.slice(2);

function print(kind: string, text: string): void {
  console.log(JSON.stringify([kind, text]));
}

const ui: InstallerUi = {
  confirmDownload(question, detail) {
    print("question", `${question} ${detail}`);
    return Promise.resolve(answer !== "no");
  },
  withProgress(task) {
    const signal = answer === "cancel" ? AbortSignal.abort() : undefined;
    return task({ report: (message) => print("progress", message), signal });
  },
  log: (message) => print("log", message),
};

new Installer(wheel, storage, ui).program().then(
  (program) => print("program", program),
  (error: unknown) => print("error", String(error)),
);
