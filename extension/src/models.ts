// The model that the user chose in the panel. Its key lives in SecretStorage.
import type * as vscode from "vscode";
import type { ModelForm } from "./messages";
import type { ConfigureParams } from "./wire.generated";

type Choice = Omit<ModelForm, "key">;

/** A key belongs to its address too, so that a new address is never sent an old key. */
const secretName = (choice: Choice) => `key ${choice.provider} ${choice.baseUrl}`;

export class Models {
  constructor(private readonly context: vscode.ExtensionContext) {}

  async settings(): Promise<ConfigureParams> {
    const choice = this.context.globalState.get<Choice>("model");
    if (!choice) return {};
    const key = await this.context.secrets.get(secretName(choice));
    return {
      model: `${choice.provider}/${choice.model}`,
      keys: key ? { [choice.provider]: key } : {},
      base_urls: choice.baseUrl ? { [choice.provider]: choice.baseUrl } : {},
    };
  }

  /** No provider means "choose for me". An empty key keeps the stored one. */
  async save({ key, ...choice }: ModelForm): Promise<void> {
    if (key) await this.context.secrets.store(secretName(choice), key);
    await this.context.globalState.update("model", choice.provider ? choice : undefined);
  }
}
