// The pickers for a session's mode, policy and sandbox, and for what "always" has remembered.
import * as vscode from "vscode";
import type { Chat } from "./chat";
import { type Picker, plainLabel } from "./picker";
import type { SessionSettings, Settings } from "./wire.generated";

const TITLES = { mode: "Mode", policy: "Permissions", sandbox: "Sandbox" };

export async function withSession(
  chat: Chat,
  work: (session: SessionSettings) => Promise<void>,
): Promise<void> {
  await chat.open();
  const { session } = chat.state;
  if (session) await chat.guarded(() => work(session));
}

export function choose(chat: Chat, picker: Picker, name: keyof typeof TITLES): Promise<void> {
  return withSession(chat, async (session) => {
    const current = name === "sandbox" ? session.sandbox : session.settings[name];
    const choices = Object.entries(session.meanings[name] ?? {}).map(([value, description]) => ({
      value,
      label: value,
      description,
    }));
    const placeholder = (name === "sandbox" && session.sandbox_problem) || "For this session";
    const chosen = await picker.one({ title: TITLES[name], placeholder, choices }, current);
    if (chosen) await chat.syncSettings({ [name]: chosen });
  });
}

export function nextMode(chat: Chat): Promise<void> {
  return withSession(chat, ({ meanings, settings }) => {
    const modes = Object.keys(meanings.mode ?? {}) as Settings["mode"][];
    return chat.syncSettings({ mode: modes[(modes.indexOf(settings.mode) + 1) % modes.length] });
  });
}

export function manageGrants(chat: Chat, picker: Picker): Promise<void> {
  return withSession(chat, async ({ session_id }) => {
    const { grants } = await chat.backend.request("creor/grants", { session_id });
    if (!grants.length) return void vscode.window.showInformationMessage("Creor remembers no permissions.");
    const choices = grants.map(({ id, text, tool, scope }) => ({
      value: id,
      label: plainLabel(text),
      description: `${tool} · this ${scope}`,
    }));
    const title = "Remembered Permissions";
    const revoke = await picker.several({ title, placeholder: "Tick those to revoke", choices });
    if (revoke) await chat.backend.request("creor/grants", { session_id, revoke });
  });
}
