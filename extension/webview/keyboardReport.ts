// Tells the extension host whether the keyboard is in the panel, which VS Code's API does not say.
import { tell } from "./host";

window.addEventListener("focus", () => tell({ type: "keyboard", isInPanel: true }));
window.addEventListener("blur", () => tell({ type: "keyboard", isInPanel: false }));
tell({ type: "keyboard", isInPanel: document.hasFocus() });
