// Stores the model and the effort that new chats get, and each provider's address and key.
import type * as vscode from "vscode";
import type { ModelForm } from "../shared/messages";
import type { SavedProvider } from "../shared/state";
import type { ConfigureParams } from "../wire.generated";

type SavedModel = Omit<ModelForm, "key">;

/** A key is stored under its address too, so that a new address is never sent an old key. */
const secretName = (provider: string, baseUrl: string) => `key ${provider} ${baseUrl}`;

/** Splits `provider/model` at its first slash. The model's own name may hold more slashes. */
export function splitModelName(name: string): { provider: string; model: string } {
  const [provider = "", ...rest] = name.split("/");
  return { provider, model: rest.join("/") };
}

/** Keys go into VS Code's secret storage, and everything else into its global state. */
export class ModelStore {
  constructor(private readonly context: vscode.ExtensionContext) {}

  async settings(): Promise<ConfigureParams> {
    const saved = this.context.globalState.get<SavedModel>("model");
    const keys: Record<string, string> = {};
    const baseUrls: Record<string, string> = {};
    for (const [provider, baseUrl] of Object.entries(this.addresses())) {
      const key = await this.context.secrets.get(secretName(provider, baseUrl));
      if (key) keys[provider] = key;
      if (baseUrl) baseUrls[provider] = baseUrl;
    }
    const model = saved ? `${saved.provider}/${saved.model}` : undefined;
    const effort = this.context.globalState.get<ConfigureParams["effort"]>("effort");
    return { model, keys, base_urls: baseUrls, effort };
  }

  /** Returns the settings that would apply if the form were saved. */
  async settingsWith({ provider, model, key, baseUrl }: ModelForm): Promise<ConfigureParams> {
    if (!provider) return { ...(await this.settings()), model: undefined };
    const keyInForce = key || (await this.context.secrets.get(secretName(provider, baseUrl)));
    return {
      model: `${provider}/${model}`,
      keys: keyInForce ? { [provider]: keyInForce } : {},
      base_urls: baseUrl ? { [provider]: baseUrl } : {},
    };
  }

  /** Describes each saved provider for the set-up form, which never gets a key back. */
  async savedProviders(): Promise<Record<string, SavedProvider>> {
    const saved = this.context.globalState.get<SavedModel>("model");
    const providers: Record<string, SavedProvider> = {};
    for (const [provider, baseUrl] of Object.entries(this.addresses())) {
      const key = await this.context.secrets.get(secretName(provider, baseUrl));
      const model = saved?.provider === provider ? saved.model : "";
      providers[provider] = { baseUrl, model, hasKey: Boolean(key) };
    }
    return providers;
  }

  /** With an empty provider, the backend chooses the model. An empty key keeps the stored one. */
  async save({ key, ...saved }: ModelForm): Promise<void> {
    const { provider, baseUrl } = saved;
    if (key) await this.context.secrets.store(secretName(provider, baseUrl), key);
    const addresses = this.addresses();
    if (provider) addresses[provider] = baseUrl;
    await this.context.globalState.update("addresses", addresses);
    await this.context.globalState.update("model", provider ? saved : undefined);
  }

  /** Saves a model by its full name, and keeps the address and the key of its provider. */
  async saveName(name: string): Promise<void> {
    const { provider, model } = splitModelName(name);
    await this.save({ provider, model, key: "", baseUrl: this.addresses()[provider] ?? "" });
  }

  async saveEffort(effort: ConfigureParams["effort"]): Promise<void> {
    await this.context.globalState.update("effort", effort ?? undefined);
  }

  private addresses(): Record<string, string> {
    const addresses = { ...this.context.globalState.get<Record<string, string>>("addresses") };
    const saved = this.context.globalState.get<SavedModel>("model");
    if (saved) addresses[saved.provider] = saved.baseUrl;
    return addresses;
  }
}
