// The pickers for a session's mode, policy and sandbox, and for what "always" has remembered.
import * as vscode from "vscode";
import type { Chat } from "./chat";
import type { SessionSettings, Settings } from "./wire.generated";

const TITLES = { mode: "Mode", policy: "Permissions", sandbox: "Sandbox" };

async function withSession(chat: Chat, work: (session: SessionSettings) => Promise<void>): Promise<void> {
  await chat.open();
  const { session } = chat.state;
  if (session) await chat.guarded(() => work(session));
}

export function choose(chat: Chat, name: keyof Settings): Promise<void> {
  return withSession(chat, async (session) => {
    const current = name === "sandbox" ? session.sandbox : session.settings[name];
    const items = Object.entries(session.meanings[name] ?? {}).map(([label, description]) => ({
      label,
      description,
      iconPath: new vscode.ThemeIcon(label === current ? "check" : "blank"),
    }));
    // Not `showQuickPick`, which starts on the first item: a stray Enter would change the setting.
    const picker = vscode.window.createQuickPick();
    picker.title = `Creor: ${TITLES[name]}`;
    picker.placeholder = (name === "sandbox" && session.sandbox_problem) || "For this session";
    picker.items = items;
    picker.activeItems = items.filter(({ label }) => label === current);
    const chosen = await new Promise<vscode.QuickPickItem | undefined>((resolve) => {
      picker.onDidAccept(() => resolve(picker.selectedItems[0]));
      picker.onDidHide(() => resolve(undefined));
      picker.show();
    });
    picker.dispose();
    if (chosen) await chat.syncSettings({ [name]: chosen.label });
  });
}

export function nextMode(chat: Chat): Promise<void> {
  return withSession(chat, ({ meanings, settings }) => {
    const modes = Object.keys(meanings.mode ?? {}) as Settings["mode"][];
    return chat.syncSettings({ mode: modes[(modes.indexOf(settings.mode) + 1) % modes.length] });
  });
}

export function manageGrants(chat: Chat): Promise<void> {
  return withSession(chat, async ({ session_id }) => {
    const { grants } = await chat.backend.request("creor/grants", { session_id });
    if (!grants.length) return void vscode.window.showInformationMessage("Creor remembers no permissions.");
    const items = grants.map(({ id, text, tool, scope }) => ({
      id,
      label: text.replaceAll("$(", "\\$("), // else the picker draws an icon
      description: `${tool} · this ${scope}`,
    }));
    const chosen = await vscode.window.showQuickPick(items, {
      title: "Creor: Remembered Permissions",
      placeHolder: "Tick those to revoke",
      canPickMany: true,
    });
    if (chosen)
      await chat.backend.request("creor/grants", { session_id, revoke: chosen.map(({ id }) => id) });
  });
}
