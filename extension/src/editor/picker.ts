// Shows a list to choose from, and gives the keyboard back to the panel if it came from there.
import * as vscode from "vscode";
import type { KeyboardFocus } from "./keyboard";

export type Choice = vscode.QuickPickItem & { value: string };

interface PickerOptions {
  title: string;
  placeholder: string;
  choices: Choice[] | Promise<Choice[]>;
}

/** Escapes a label, since the picker would draw `$(name)` as an icon. */
export const escapeIcons = (text: string) => text.replaceAll("$(", "\\$(");

export class Picker {
  constructor(private readonly keyboard: KeyboardFocus) {}

  /** The list starts on the current value, so that a stray Enter changes nothing. */
  async pickOne(options: PickerOptions, current?: string | null): Promise<string | undefined> {
    const chosen = await this.show(options, (list, choices) => {
      const icon = (value: string) => new vscode.ThemeIcon(value === current ? "check" : "blank");
      list.items = choices.map((choice) => ({ ...choice, iconPath: icon(choice.value) }));
      if (!list.value) list.activeItems = list.items.filter(({ value }) => value === current);
    });
    return chosen?.[0];
  }

  pickMany(options: PickerOptions): Promise<string[] | undefined> {
    return this.show(options, (list, choices) => {
      list.canSelectMany = true;
      list.items = choices;
    });
  }

  /** Asks for a line of text. The keyboard returns as it does after a list. */
  async askForText(options: vscode.InputBoxOptions & { title: string }): Promise<string | undefined> {
    const returnKeyboard = this.keyboard.beforePicker();
    const text = await vscode.window.showInputBox({ ...options, title: `Creor: ${options.title}` });
    await returnKeyboard(text !== undefined);
    return text?.trim();
  }

  private async show(
    { title, placeholder, choices }: PickerOptions,
    fill: (list: vscode.QuickPick<Choice>, choices: Choice[]) => void,
  ): Promise<string[] | undefined> {
    const returnKeyboard = this.keyboard.beforePicker();
    const list = vscode.window.createQuickPick<Choice>();
    list.title = `Creor: ${title}`;
    list.placeholder = placeholder;
    list.matchOnDescription = true;
    list.busy = true;
    let chosen: string[] | undefined;
    try {
      chosen = await new Promise<string[] | undefined>((resolve, reject) => {
        list.onDidAccept(() => resolve(list.selectedItems.map(({ value }) => value)));
        list.onDidHide(() => resolve(undefined));
        list.show();
        Promise.resolve(choices).then((loaded) => {
          fill(list, loaded);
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
