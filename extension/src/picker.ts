// A list to choose from, which leaves the keyboard where it found it.
import * as vscode from "vscode";
import type { Keyboard } from "./keyboard";

export type Choice = vscode.QuickPickItem & { value: string };

interface Question {
  title: string;
  placeholder: string;
  choices: Choice[] | Promise<Choice[]>;
}

/** Escapes a label, since the picker would draw `$(name)` as an icon. */
export const plainLabel = (text: string) => text.replaceAll("$(", "\\$(");

export class Picker {
  constructor(private readonly keyboard: Keyboard) {}

  /** The list starts on the current value, so that a stray Enter changes nothing. */
  async one(question: Question, current?: string | null): Promise<string | undefined> {
    const chosen = await this.show(question, (list, choices) => {
      const icon = (value: string) => new vscode.ThemeIcon(value === current ? "check" : "blank");
      list.items = choices.map((choice) => ({ ...choice, iconPath: icon(choice.value) }));
      if (!list.value) list.activeItems = list.items.filter(({ value }) => value === current);
    });
    return chosen?.[0];
  }

  several(question: Question): Promise<string[] | undefined> {
    return this.show(question, (list, choices) => {
      list.canSelectMany = true;
      list.items = choices;
    });
  }

  private async show(
    { title, placeholder, choices }: Question,
    fill: (list: vscode.QuickPick<Choice>, choices: Choice[]) => void,
  ): Promise<string[] | undefined> {
    const returnKeyboard = this.keyboard.beforePicker();
    const list = vscode.window.createQuickPick<Choice>();
    Object.assign(list, { title: `Creor: ${title}`, placeholder, matchOnDescription: true, busy: true });
    let chosen: string[] | undefined;
    try {
      chosen = await new Promise<string[] | undefined>((resolve, reject) => {
        list.onDidAccept(() => resolve(list.selectedItems.map(({ value }) => value)));
        list.onDidHide(() => resolve(undefined));
        list.show();
        Promise.resolve(choices).then((all) => {
          fill(list, all);
          list.busy = false;
        }, reject);
      });
      return chosen;
    } finally {
      // The keyboard moves while the list is still open, so that no key can reach the code.
      await returnKeyboard(chosen !== undefined);
      list.dispose();
    }
  }
}
