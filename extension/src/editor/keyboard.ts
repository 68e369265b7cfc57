// Knows whether the keyboard is in the panel, and brings it back there after a picker.
import * as vscode from "vscode";

/** A click on the panel's title bar takes the keyboard this shortly before its command runs. */
const TITLE_BAR_MS = 500;
/** The user may take this long to find a command in the palette. */
const PALETTE_MS = 30_000;
/** A click that closes a picker is reported this soon after the picker has closed. */
const CLICK_REPORT_MS = 60;

export class KeyboardFocus implements vscode.Disposable {
  isInPanel = false;
  /** Until this moment, a picker that opens counts as opened from the panel. */
  private belongsToPanelUntil = 0;
  /** At this moment the user last clicked in an editor, or went to a terminal. */
  private wentElsewhereAt = 0;
  private readonly subscription: vscode.Disposable;

  constructor(private readonly focusPanel: () => Promise<void>) {
    this.subscription = vscode.Disposable.from(
      vscode.window.onDidChangeTextEditorSelection(({ kind }) => {
        const { Keyboard, Mouse } = vscode.TextEditorSelectionChangeKind;
        if (kind === Mouse) this.wentElsewhereAt = Date.now();
        if (kind === Mouse || kind === Keyboard) this.belongsToPanelUntil = 0;
      }),
      vscode.window.onDidChangeActiveTerminal(() => (this.wentElsewhereAt = Date.now())),
    );
  }

  /** Takes the webview's report that it has gained or lost the keyboard. */
  update(isInPanel: boolean, leftForPalette: boolean): void {
    // VS Code may report the click that took the keyboard before the panel reports its loss.
    const wentElsewhere = Date.now() - this.wentElsewhereAt < TITLE_BAR_MS;
    const leftPanel = this.isInPanel && !isInPanel;
    if (leftPanel && !wentElsewhere) {
      this.belongsToPanelUntil = Date.now() + (leftForPalette ? PALETTE_MS : TITLE_BAR_MS);
    }
    this.isInPanel = isInPanel;
  }

  /**
   * Returns a function to call when the picker that is about to open has closed. VS Code cannot
   * give the keyboard back to a webview, so it would go to the code, and overwrite the selection.
   */
  beforePicker(): (wasAccepted: boolean) => Promise<void> {
    const cameFromPanel = this.isInPanel || Date.now() < this.belongsToPanelUntil;
    const openedAt = Date.now();
    return async (wasAccepted) => {
      if (!cameFromPanel) return;
      if (!wasAccepted) await new Promise((resolve) => setTimeout(resolve, CLICK_REPORT_MS));
      if (wasAccepted || this.wentElsewhereAt < openedAt) await this.focusPanel();
    };
  }

  dispose(): void {
    this.subscription.dispose();
  }
}
