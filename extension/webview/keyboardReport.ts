// Tells the extension host whether the keyboard is in the panel, which VS Code's API does not say.
import { post } from "./host";

function opensPalette({ key, ctrlKey, metaKey }: KeyboardEvent): boolean {
  if (key === "F1") return true;
  const hasModifier = ctrlKey || metaKey;
  return hasModifier && key.toLowerCase() === "p";
}

export function reportKeyboard(): void {
  let leftForPalette = false;
  window.addEventListener("keydown", (event) => (leftForPalette = opensPalette(event)), { capture: true });
  window.addEventListener("focus", () => {
    leftForPalette = false;
    post({ type: "keyboard", isInPanel: true });
  });
  window.addEventListener("blur", () => post({ type: "keyboard", isInPanel: false, leftForPalette }));
  post({ type: "keyboard", isInPanel: document.hasFocus() });
}
