// Draws the form that chooses a provider, a model and a key.
import { useState } from "preact/hooks";
import type { ModelForm } from "../src/shared/messages";
import type { ConnectionTest, SavedProvider } from "../src/shared/state";
import type { ModelStatus } from "../src/wire.generated";
import { post } from "./host";
import { Banner, Button } from "./widgets";

const CUSTOM = "custom";
const LOCAL = "local";
const EDITOR = "vscode";

interface ModelSetupProps {
  status: ModelStatus;
  saved: Record<string, SavedProvider>;
  test?: ConnectionTest;
}

function savedForm(provider: string, saved: ModelSetupProps["saved"]): ModelForm {
  const { baseUrl = "", model = "" } = saved[provider] ?? {};
  return { provider, model, key: "", baseUrl };
}

/** Returns the names that the user has given to servers of their own. */
function namedServers(saved: ModelSetupProps["saved"]): string[] {
  return Object.keys(saved).filter((name) => name !== CUSTOM && saved[name]?.baseUrl);
}

/** The form starts on the provider of the current model, on a saved server, or on the first provider. */
function initialProvider({ status, saved }: ModelSetupProps): string {
  const ids = [...status.providers.map(({ id }) => id), ...namedServers(saved), CUSTOM];
  const current = ids.find((id) => status.model?.startsWith(`${id}/`));
  return current ?? ids.find((id) => saved[id]?.baseUrl) ?? ids[0] ?? "";
}

/** Says what is wrong with the name or the address of the user's own server, if anything is. */
function faultOfServer({ provider, baseUrl }: ModelForm, status: ModelStatus): string | undefined {
  if (!/^[\w.-]+$/.test(provider)) return "Give the server a name made of letters, digits and dashes.";
  const taken = [...status.providers.map(({ id }) => id), EDITOR];
  if (taken.includes(provider.toLowerCase())) {
    return `${provider} is a built-in provider. Choose another name.`;
  }
  if (!baseUrl) return "Enter the server's base URL.";
  return undefined;
}

function TestOutcome({ test }: { test: ConnectionTest }) {
  return (
    <Banner level={test.outcome === "failed" ? "error" : "info"}>
      <p>{test.message}</p>
    </Banner>
  );
}

export function ModelSetup(props: ModelSetupProps) {
  const { status, saved, test } = props;
  const [selected, setSelected] = useState(initialProvider(props));
  const [form, setForm] = useState(savedForm(selected, saved));
  // An outcome is shown only as long as the form holds the values that it is about.
  const [submittedForm, setSubmittedForm] = useState<ModelForm>();
  const builtIn = status.providers.find(({ id }) => id === selected);
  const isOwnServer = selected !== "" && !builtIn;
  const fault = isOwnServer ? faultOfServer(form, status) : undefined;
  const savedProvider = saved[form.provider];
  const hasSavedKey = savedProvider?.hasKey && savedProvider.baseUrl === form.baseUrl;
  const offersLocalModel = !status.model && selected !== LOCAL;
  const outcome: ConnectionTest | undefined = fault ? { outcome: "failed", message: fault } : test;

  function select(provider: string): void {
    setSelected(provider);
    setForm(savedForm(provider, saved));
  }

  function submit(type: "saveModel" | "testModel"): void {
    setSubmittedForm(form);
    if (!fault) post({ type, form });
  }

  const field = (name: keyof ModelForm, label: string, placeholder: string) => (
    <label key={name}>
      {label}
      <input
        {...(name === "key" ? { type: "password" } : { type: "text" })}
        autocomplete="off"
        spellcheck={false}
        placeholder={placeholder}
        value={form[name]}
        onInput={(event) => setForm({ ...form, [name]: event.currentTarget.value.trim() })}
        onKeyDown={(event) => {
          if (event.key === "Enter") submit("saveModel");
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
        <select value={selected} onChange={(event) => select(event.currentTarget.value)}>
          {status.providers.map(({ id, label }) => (
            <option key={id} value={id}>
              {label}
            </option>
          ))}
          {namedServers(saved).map((name) => (
            <option key={name} value={name}>
              {name}
            </option>
          ))}
          <option key={CUSTOM} value={CUSTOM}>
            Another OpenAI-compatible server
          </option>
          <option key="" value="">
            The first provider that is set up
          </option>
        </select>
      </label>
      {selected === CUSTOM && field("provider", "Name", "Its models are then NAME/MODEL")}
      {isOwnServer && field("baseUrl", "Base URL", "https://example.com/v1")}
      {(isOwnServer || builtIn?.needs_key) &&
        field("key", "API key", hasSavedKey ? "Leave empty to keep the saved key" : "")}
      {selected && field("model", "Model", builtIn?.default_model ?? "The first model that the server lists")}
      {outcome && submittedForm === form && <TestOutcome test={outcome} />}
      <div class="buttons">
        <Button look="primary" onClick={() => submit("saveModel")}>
          Save
        </Button>
        {selected !== LOCAL && (
          <Button title="Sends the model one short request" onClick={() => submit("testModel")}>
            Test connection
          </Button>
        )}
        {offersLocalModel && (
          <Button
            title="Creor asks before it downloads anything"
            onClick={() => post({ type: "saveModel", form: savedForm(LOCAL, {}) })}
          >
            No key? Run a small model here
          </Button>
        )}
        {status.model && <Button onClick={() => post({ type: "dismiss", what: "model" })}>Cancel</Button>}
      </div>
    </section>
  );
}
