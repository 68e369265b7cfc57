// Fills the settings page, and carries out what the user changes there.
import * as vscode from "vscode";
import type { Picker } from "../editor/picker";
import type { Overview } from "../wire.generated";
import type { Chat } from "./chat";

const STARTING_POLL_MS = 500;
const NEW_CONFIG = '{\n  "permissions": {\n    \n  }\n}\n';

export class SettingsPage implements vscode.Disposable {
  private readonly subscription: vscode.Disposable;
  private poll?: NodeJS.Timeout;

  constructor(
    private readonly chat: Chat,
    private readonly picker: Picker,
  ) {
    const refresh = () => chat.showingErrors(() => this.refresh());
    this.subscription = vscode.Disposable.from(
      chat.onConfigChange(refresh),
      chat.onSessionAction(({ action }) => {
        // An answer on a card may have added a grant.
        if (action.type === "event" && action.event.type === "tool_end") void refresh();
      }),
    );
  }

  async show(): Promise<void> {
    this.display(await this.fetch());
  }

  /** Trusts the project's file as the user has seen it. With no digest, this withdraws the trust. */
  async trust(digest: string | null): Promise<void> {
    try {
      await this.chat.backend.request("creor/trust", { ...this.place(), digest });
    } finally {
      await this.refresh();
    }
    await this.chat.configureModel();
    await this.chat.syncSettings();
  }

  async revoke(id: string): Promise<void> {
    await this.chat.backend.request("creor/grants", { ...this.place(), revoke: [id] });
    await this.refresh();
  }

  async restartServer(name: string): Promise<void> {
    await this.chat.backend.request("creor/restartServer", { folder: this.chat.folder, name });
    await this.refresh();
  }

  async addServer(): Promise<void> {
    const title = "Add an MCP Server";
    const address = await this.picker.askForText({
      title,
      prompt: "Give its URL, or the command that starts it. A command runs outside the sandbox.",
      placeHolder: "npx -y @playwright/mcp",
      ignoreFocusOut: true,
    });
    if (!address) return;
    const name = await this.picker.askForText({
      title,
      prompt: "Give it a short name.",
      ignoreFocusOut: true,
    });
    if (!name) return;
    await this.chat.connect();
    await this.chat.backend.request("creor/addServer", { folder: this.chat.folder, name, address });
    await this.show();
  }

  /** A file that does not exist yet opens unsaved, so that only the user's save creates it. */
  async openConfig(which: "user_file" | "project_file"): Promise<void> {
    const file = (await this.fetch())[which];
    const uri = vscode.Uri.parse(file.uri);
    if (file.exists) {
      await vscode.window.showTextDocument(uri);
      return;
    }
    const editor = await vscode.window.showTextDocument(uri.with({ scheme: "untitled" }));
    if (!editor.document.getText()) {
      await editor.edit((edit) => edit.insert(new vscode.Position(0, 0), NEW_CONFIG));
    }
  }

  dispose(): void {
    clearTimeout(this.poll);
    this.subscription.dispose();
  }

  private place(): { folder?: string; session_id?: string } {
    return { folder: this.chat.folder, session_id: this.chat.sessionId };
  }

  private async fetch(): Promise<Overview> {
    await this.chat.connect();
    await this.chat.settled();
    return this.chat.backend.request("creor/overview", this.place());
  }

  private async refresh(): Promise<void> {
    if (!this.chat.state.overview) return;
    const overview = await this.fetch();
    if (this.chat.state.overview) this.display(overview);
  }

  private display(overview: Overview): void {
    this.chat.showPage({ overview });
    clearTimeout(this.poll);
    if (overview.servers.some(({ state }) => state === "starting")) {
      this.poll = setTimeout(() => void this.chat.showingErrors(() => this.refresh()), STARTING_POLL_MS);
    }
  }
}
