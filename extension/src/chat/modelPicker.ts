// Lets the user choose the model and its effort, for this chat and for new ones.
import * as vscode from "vscode";
import { type Choice, escapeIcons, type Picker } from "../editor/picker";
import type { ModelForm } from "../shared/messages";
import { PAGES } from "../shared/state";
import type { Settings } from "../wire.generated";
import type { Chat } from "./chat";
import { splitModelName } from "./modelStore";
import { choicesFrom, withSession } from "./sessionPickers";

const ADD_PROVIDER = "Add a provider or key…";
const PLACEHOLDER = "Your choice applies to this chat and to new ones, and to no others";
const DEFAULT_EFFORT = "default";

/** Applies the saved choice to this chat. If it names no provider, the backend goes on choosing. */
async function applySavedModel(
  chat: Chat,
  { namesProvider, keepsFormOpen = false }: { namesProvider: boolean; keepsFormOpen?: boolean },
): Promise<void> {
  await chat.configureModel();
  const model = chat.state.model?.model;
  if (model) await chat.syncSettings({ model: namesProvider ? model : null });
  chat.set({ choosingModel: !model || keepsFormOpen });
  if (model) chat.dispatch({ type: "corrected", fix: "model" });
}

/** Tries the form's values, and shows the outcome. Returns whether they work. */
async function testConnection(
  chat: Chat,
  form: ModelForm,
  { sendsRequest }: { sendsRequest: boolean },
): Promise<boolean> {
  chat.set({ connectionTest: { outcome: "running", message: "Testing the connection…" } });
  try {
    const settings = await chat.modelStore.settingsWith(form);
    const params = { ...settings, folder: chat.folder, sends_request: sendsRequest };
    const { model, problem } = await chat.backend.request("creor/testModel", params);
    if (problem) chat.set({ connectionTest: { outcome: "failed", message: problem.message } });
    else chat.set({ connectionTest: { outcome: "passed", message: `${model} is ready.` } });
    return !problem;
  } catch (error) {
    chat.unset("connectionTest");
    throw error;
  }
}

export async function testModel(chat: Chat, form: ModelForm): Promise<void> {
  await testConnection(chat, form, { sendsRequest: true });
}

/** The values are saved even if the server fails, since it may only be off. The form then stays open. */
export async function saveModel(chat: Chat, form: ModelForm): Promise<void> {
  await chat.modelStore.save(form);
  const works = await testConnection(chat, form, { sendsRequest: false });
  await applySavedModel(chat, { namesProvider: form.provider !== "", keepsFormOpen: !works });
  if (works) chat.unset("connectionTest");
}

export function showModelSetup(chat: Chat): void {
  chat.set({ choosingModel: true }, { unset: [...PAGES, "connectionTest"] });
}

async function modelChoices(chat: Chat, current: string | null | undefined): Promise<Choice[]> {
  const { models } = await chat.backend.request("creor/models", { folder: chat.folder });
  const names = new Set(current ? [current, ...models] : models);
  const choices = [...names].map((name): Choice => {
    const { provider, model } = splitModelName(name);
    return { value: name, label: escapeIcons(model), description: provider };
  });
  return [...choices, { value: ADD_PROVIDER, label: ADD_PROVIDER, alwaysShow: true }];
}

export function chooseModel(chat: Chat, picker: Picker): Promise<void> {
  return withSession(chat, async ({ model: current }) => {
    const choices = modelChoices(chat, current); // The picker opens at once, and fills when these arrive.
    const chosen = await picker.pickOne({ title: "Model", placeholder: PLACEHOLDER, choices }, current);
    if (chosen === ADD_PROVIDER) {
      showModelSetup(chat);
      await vscode.commands.executeCommand("creor.open");
    } else if (chosen) {
      await chat.modelStore.saveName(chosen);
      await applySavedModel(chat, { namesProvider: true });
    }
  });
}

export function chooseEffort(chat: Chat, picker: Picker): Promise<void> {
  return withSession(chat, async (session) => {
    const choices = choicesFrom({ ...session.meanings.effort, [DEFAULT_EFFORT]: "The model decides" });
    const current = session.effort ?? DEFAULT_EFFORT;
    const chosen = await picker.pickOne({ title: "Effort", placeholder: PLACEHOLDER, choices }, current);
    if (!chosen) return;
    const effort = chosen === DEFAULT_EFFORT ? null : (chosen as Settings["effort"]);
    await chat.modelStore.saveEffort(effort);
    await chat.configureModel();
    await chat.syncSettings({ effort });
  });
}
