// Tells the extension host whether the keyboard is in the panel, which VS Code's API does not say.
import { tell } from "./host";

function opensPalette({ key, ctrlKey, metaKey }: KeyboardEvent): boolean {
  return key === "F1" || ((ctrlKey || metaKey) && key.toLowerCase() === "p");
}

export function reportKeyboard(): void {
  let leftForPalette = false;
  window.addEventListener("keydown", (event) => (leftForPalette = opensPalette(event)), { capture: true });
  window.addEventListener("focus", () => {
    leftForPalette = false;
    tell({ type: "keyboard", isInPanel: true });
  });
  window.addEventListener("blur", () => tell({ type: "keyboard", isInPanel: false, leftForPalette }));
  tell({ type: "keyboard", isInPanel: document.hasFocus() });
}
