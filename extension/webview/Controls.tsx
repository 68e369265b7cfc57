// Draws the line under the composer, which shows and changes what this session may do.
import type { PanelCommand } from "../src/shared/messages";
import type { SessionSettings } from "../src/wire.generated";
import { runCommand } from "./host";
import { Icon } from "./widgets";

interface ControlProps {
  name: string;
  value: string;
  meaning?: string;
  icon: string;
  risky?: boolean;
  command: PanelCommand;
}

function Control({ name, value, meaning, icon, risky, command }: ControlProps) {
  return (
    <button
      type="button"
      class={risky ? "chip plain risky" : "chip plain"}
      aria-label={`${name}: ${value}`}
      title={`${name}: ${meaning}`}
      onClick={() => runCommand(command)}
    >
      <Icon name={risky ? "warning" : icon} /> <span>{value}</span>
    </button>
  );
}

const MODE_ICONS = { agent: "tools", plan: "checklist", ask: "comment", spec: "book" };
const IN_A_DRAFT =
  "A draft. The agent edits and runs commands unasked on a private view, and you review one diff at the end. Click to work on your files.";
const ON_THE_FILES =
  "Your files, step by step. Click to work in a draft, where you review one tested diff at the end.";
const SANDBOX_NAMES = {
  "read-only": "read-only",
  "workspace-write": "sandboxed",
  "danger-full-access": "unsandboxed",
};

export function Controls({
  settings: { mode, policy },
  sandbox,
  sandbox_problem,
  meanings,
  in_draft,
  folderName,
}: SessionSettings & { folderName?: string }) {
  const sandboxName = sandbox_problem ? "unsandboxed" : SANDBOX_NAMES[sandbox];
  return (
    <div class="controls" aria-live="polite">
      {folderName && (
        <Control
          name="Folder"
          value={folderName}
          meaning="This chat works in this folder, and follows its creor.json."
          icon="root-folder"
          command="chooseFolder"
        />
      )}
      <Control
        name="Mode"
        value={mode}
        meaning={`${meanings.mode?.[mode]} (Shift+Tab)`}
        icon={MODE_ICONS[mode]}
        command="chooseMode"
      />
      <Control
        name="Works on"
        value={in_draft ? "draft" : "direct"}
        meaning={in_draft ? IN_A_DRAFT : ON_THE_FILES}
        icon={in_draft ? "layers-active" : "layers"}
        command="toggleDraft"
      />
      <Control
        name="Permissions"
        value={policy}
        meaning={meanings.policy?.[policy]}
        icon="law"
        risky={policy === "bypass"}
        command="choosePermissions"
      />
      <Control
        name="Sandbox"
        value={sandboxName}
        meaning={sandbox_problem ?? meanings.sandbox?.[sandbox]}
        icon="shield"
        risky={sandboxName === "unsandboxed"}
        command="chooseSandbox"
      />
    </div>
  );
}
