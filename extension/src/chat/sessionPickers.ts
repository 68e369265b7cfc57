// Lets the user pick a session's mode, policy and sandbox, and revoke what "always allow" has granted.
import * as vscode from "vscode";
import { type Choice, escapeIcons, type Picker } from "../editor/picker";
import type { SessionSettings, Settings } from "../wire.generated";
import type { Chat } from "./chat";

const TITLES = { mode: "Mode", policy: "Permissions", sandbox: "Sandbox" };

/** Connects, and runs `work` on the session of the chat. A failure is shown in the panel. */
export async function withSession(
  chat: Chat,
  work: (session: SessionSettings) => Promise<void>,
): Promise<void> {
  await chat.open();
  const { session } = chat.state;
  if (session) await chat.showingErrors(() => work(session));
}

/** Turns a setting's values, each with its meaning, into the rows of a picker. */
export function choicesFrom(meanings: Record<string, string> = {}): Choice[] {
  return Object.entries(meanings).map(([value, description]) => ({ value, label: value, description }));
}

export function chooseSetting(chat: Chat, picker: Picker, name: keyof typeof TITLES): Promise<void> {
  return withSession(chat, async (session) => {
    const current = name === "sandbox" ? session.sandbox : session.settings[name];
    let placeholder = "Your choice applies to this chat";
    if (name === "sandbox" && session.sandbox_problem) placeholder = session.sandbox_problem;
    const choices = choicesFrom(session.meanings[name]);
    const chosen = await picker.pickOne({ title: TITLES[name], placeholder, choices }, current);
    if (chosen) await chat.syncSettings({ [name]: chosen });
  });
}

export function nextMode(chat: Chat): Promise<void> {
  return withSession(chat, ({ meanings, settings }) => {
    const modes = Object.keys(meanings.mode ?? {}) as Settings["mode"][];
    const nextIndex = (modes.indexOf(settings.mode) + 1) % modes.length;
    return chat.syncSettings({ mode: modes[nextIndex] });
  });
}

export function manageGrants(chat: Chat, picker: Picker): Promise<void> {
  return withSession(chat, async ({ session_id }) => {
    const { grants } = await chat.backend.request("creor/grants", { session_id });
    if (!grants.length) {
      void vscode.window.showInformationMessage("Creor has no remembered permissions to revoke.");
      return;
    }
    const choices = grants.map(({ id, text, tool, scope }) => ({
      value: id,
      label: escapeIcons(text),
      description: `${tool} · this ${scope}`,
    }));
    const revoke = await picker.pickMany({
      title: "Remembered Permissions",
      placeholder: "Select the permissions to revoke",
      choices,
    });
    if (revoke) await chat.backend.request("creor/grants", { session_id, revoke });
  });
}
