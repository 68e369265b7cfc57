// Chooses the model and its effort, for this chat and for new ones.
import * as vscode from "vscode";
import type { Chat } from "./chat";
import { withSession } from "./controls";
import type { ModelForm } from "./messages";
import { type Picker, plainLabel } from "./picker";
import type { Settings } from "./wire.generated";

const SET_UP = "Add a provider or key…";
const SCOPE = "For this chat and new ones";
const OWN_WAY = "default";

async function useSaved(chat: Chat, isNamed: boolean): Promise<void> {
  await chat.configure();
  const model = chat.state.model?.model;
  if (model) await chat.syncSettings({ model: isNamed ? model : null });
  chat.set({ choosingModel: !model });
}

export async function saveModel(chat: Chat, form: ModelForm): Promise<void> {
  await chat.models.save(form);
  await useSaved(chat, !!form.provider);
}

export function chooseModel(chat: Chat, picker: Picker): Promise<void> {
  return withSession(chat, async ({ settings }) => {
    const current = settings.model ?? chat.state.model?.model;
    const choices = chat.backend.request("creor/models", { folder: chat.folder }).then(({ models }) => [
      ...[...new Set([...(current ? [current] : []), ...models])].map((name) => {
        const [provider, ...rest] = name.split("/");
        return { value: name, label: plainLabel(rest.join("/")), description: provider };
      }),
      { value: SET_UP, label: SET_UP, alwaysShow: true },
    ]);
    const chosen = await picker.one({ title: "Model", placeholder: SCOPE, choices }, current);
    if (chosen === SET_UP) {
      chat.set({ choosingModel: true }, "stored");
      await vscode.commands.executeCommand("creor.open");
    } else if (chosen) {
      await chat.models.saveName(chosen);
      await useSaved(chat, true);
    }
  });
}

export function chooseEffort(chat: Chat, picker: Picker): Promise<void> {
  return withSession(chat, async ({ meanings, effort }) => {
    const choices = Object.entries({ ...meanings.effort, [OWN_WAY]: "As the model sees fit" }).map(
      ([value, description]) => ({ value, label: value, description }),
    );
    const chosen = await picker.one({ title: "Effort", placeholder: SCOPE, choices }, effort ?? OWN_WAY);
    if (!chosen) return;
    const value = chosen === OWN_WAY ? null : (chosen as Settings["effort"]);
    await chat.models.saveEffort(value);
    await chat.configure();
    await chat.syncSettings({ effort: value });
  });
}
