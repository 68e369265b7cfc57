// Draws the parts of an approval card that only some kinds of approval have.
import { useEffect, useRef } from "preact/hooks";
import type { Approval } from "../src/wire.generated";
import { isPlainEnter } from "./keys";
import { Plan } from "./Plan";
import { escapeInvisible } from "./text";
import { Icon, IconButton } from "./widgets";

export function Detail({ approval: { kind, detail } }: { approval: Approval }) {
  if (kind === "plan") return <Plan plan={detail} />;
  if (!detail) return null;
  return <p class="detail">{escapeInvisible(detail)}</p>;
}

interface CommandFieldProps {
  proposed: string;
  /** This is undefined until the user starts to edit the command. */
  edited?: string;
  isEditable: boolean;
  onEdit: (command: string) => void;
}

export function CommandField({ proposed, edited, isEditable, onEdit }: CommandFieldProps) {
  const field = useRef<HTMLTextAreaElement>(null);
  const isEditing = edited !== undefined;
  useEffect(() => field.current?.focus(), [isEditing]);
  if (isEditing) {
    return (
      <textarea
        ref={field}
        class="code"
        aria-label="Command"
        spellcheck={false}
        value={edited}
        onInput={(event) => onEdit(event.currentTarget.value)}
      />
    );
  }
  return (
    <div class="command">
      <pre>{escapeInvisible(proposed)}</pre>
      {isEditable && <IconButton icon="edit" label="Edit the command" onClick={() => onEdit(proposed)} />}
    </div>
  );
}

interface TextFieldProps {
  value: string;
  onInput: (value: string) => void;
  onEnter: () => void;
}

export function SecretField({ value, onInput, onEnter }: TextFieldProps) {
  return (
    <input
      type="password"
      autocomplete="off"
      aria-label="The secret"
      onInput={(event) => onInput(event.currentTarget.value)}
      onKeyDown={(event) => {
        if (isPlainEnter(event) && value) onEnter();
      }}
    />
  );
}

export function FeedbackField({ value, onInput, onEnter }: TextFieldProps) {
  return (
    <input
      type="text"
      placeholder="Or say what to do instead"
      aria-label="Decline, and say what to do instead"
      value={value}
      onInput={(event) => onInput(event.currentTarget.value)}
      onKeyDown={(event) => {
        if (isPlainEnter(event) && value.trim()) onEnter();
      }}
    />
  );
}

interface CheckboxProps {
  label: string;
  checked: boolean;
  onChange: (checked: boolean) => void;
}

export function Checkbox({ label, checked, onChange }: CheckboxProps) {
  return (
    <label>
      <input type="checkbox" checked={checked} onChange={() => onChange(!checked)} /> {label}
    </label>
  );
}

export function SandboxNote({ approval: { sandbox, unsandboxed } }: { approval: Approval }) {
  return (
    <p class={unsandboxed ? "unsandboxed" : "muted"}>
      <Icon name={unsandboxed ? "warning" : "shield"} /> {escapeInvisible(sandbox)}
    </p>
  );
}

export function NetworkNote() {
  return (
    <p class="whole-network">
      <Icon name="globe" /> The command gets the whole network.
    </p>
  );
}

/** Lists the patterns or hosts that an answer would allow from now on. */
export function Patterns({ patterns }: { patterns: string[] }) {
  return (
    <>
      {patterns.map((pattern, index) => (
        <>
          {index > 0 && ", "}
          <code class="pattern">{escapeInvisible(pattern)}</code>
        </>
      ))}
    </>
  );
}

export function UnsavedWarning({ approval: { unsaved, unsaved_edits } }: { approval: Approval }) {
  let warning = `Unless you save first, the command will not see your work in ${unsaved.join(", ")}`;
  if (unsaved_edits.length) warning += `, nor the accepted edit of ${unsaved_edits.join(", ")}`;
  return (
    <p>
      <Icon name="warning" /> {escapeInvisible(`${warning}.`)}
    </p>
  );
}

export function Hint({ text }: { text: string }) {
  return (
    <p class="muted" role="status">
      {text}
    </p>
  );
}
