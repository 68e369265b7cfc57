// Draws the form that chooses a provider, a model and a key.
import { useState } from "preact/hooks";
import type { ModelForm } from "../src/shared/messages";
import type { ModelStatus } from "../src/wire.generated";
import { post } from "./host";
import { Banner, Button } from "./widgets";

const CUSTOM = "custom";
const LOCAL = "local";

function emptyForm(provider: string): ModelForm {
  return { provider, model: "", key: "", baseUrl: "" };
}

/** The form starts on the provider of the current model, or else on the first one. */
function initialProvider({ providers, model }: ModelStatus): string {
  const ids = [...providers.map(({ id }) => id), CUSTOM];
  return ids.find((id) => model?.startsWith(`${id}/`)) ?? ids[0] ?? "";
}

export function ModelSetup({ status }: { status: ModelStatus }) {
  const [form, setForm] = useState(emptyForm(initialProvider(status)));
  const [wasSaved, setSaved] = useState(false);
  const provider = status.providers.find(({ id }) => id === form.provider);
  const isCustom = form.provider === CUSTOM;
  const needsKey = isCustom || provider?.needs_key;
  const offersLocalModel = !status.model && form.provider !== LOCAL;

  function save(): void {
    setSaved(true);
    post({ type: "saveModel", form });
  }

  const field = (name: keyof ModelForm, label: string, placeholder: string) => (
    <label>
      {label}
      <input
        {...(name === "key" ? { type: "password" } : { type: "text" })}
        autocomplete="off"
        spellcheck={false}
        placeholder={placeholder}
        value={form[name]}
        onInput={(event) => setForm({ ...form, [name]: event.currentTarget.value.trim() })}
        onKeyDown={(event) => {
          if (event.key === "Enter") save();
        }}
      />
    </label>
  );

  return (
    <section class="setup" aria-label="Choose a model">
      <h2>Choose a model</h2>
      <p class="muted">
        Your code goes to this model and nowhere else. The key is kept in VS Code's secret storage.
      </p>
      <label>
        Provider
        <select value={form.provider} onChange={(event) => setForm(emptyForm(event.currentTarget.value))}>
          {status.providers.map(({ id, label }) => (
            <option value={id}>{label}</option>
          ))}
          <option value={CUSTOM}>Another OpenAI-compatible server</option>
          <option value="">The first provider that is set up</option>
        </select>
      </label>
      {isCustom && field("baseUrl", "Base URL", "https://example.com/v1")}
      {needsKey && field("key", "API key", "")}
      {form.provider &&
        field("model", "Model", provider?.default_model ?? "The first model that the server lists")}
      {wasSaved && status.problem && (
        <Banner level="error">
          <p>{status.problem.message}</p>
        </Banner>
      )}
      <div class="buttons">
        <Button look="primary" onClick={save}>
          Save
        </Button>
        {offersLocalModel && (
          <Button
            title="Creor asks before it downloads anything"
            onClick={() => post({ type: "saveModel", form: emptyForm(LOCAL) })}
          >
            No key? Run a small model here
          </Button>
        )}
        {status.model && <Button onClick={() => post({ type: "dismiss", what: "model" })}>Cancel</Button>}
      </div>
    </section>
  );
}
