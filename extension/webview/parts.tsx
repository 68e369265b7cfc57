// Small pieces that the whole panel uses.
import type { ComponentChildren } from "preact";

export function Icon({ name, spin }: { name: string; spin?: boolean }) {
  return <span class={`codicon codicon-${name}${spin ? " codicon-modifier-spin" : ""}`} aria-hidden="true" />;
}

interface ButtonProps {
  onClick: () => void;
  children: ComponentChildren;
  look?: "primary" | "secondary" | "link";
  title?: string;
  disabled?: boolean;
}

export function Button({ look = "secondary", ...rest }: ButtonProps) {
  return <button type="button" class={look} {...rest} />;
}

interface IconButtonProps {
  icon: string;
  label: string;
  onClick: () => void;
  disabled?: boolean;
}

export function IconButton({ icon, label, onClick, disabled }: IconButtonProps) {
  return (
    <button type="button" class="icon" title={label} aria-label={label} disabled={disabled} onClick={onClick}>
      <Icon name={icon} />
    </button>
  );
}

export function Banner({
  level,
  children,
}: {
  level: "error" | "warning" | "info";
  children: ComponentChildren;
}) {
  return (
    <div class={`banner ${level}`} role={level === "error" ? "alert" : "status"}>
      <Icon name={level} />
      <div class="banner-body">{children}</div>
    </div>
  );
}

/** Spells out the characters that could hide or reorder part of a command or a diff. */
export function visible(text: string): string {
  return text.replace(
    /(?![\n\t\u200d])[\p{Cc}\p{Cf}]/gu,
    (character) => `⟨U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}⟩`,
  );
}

export const plural = (count: number, noun: string) => `${count} ${noun}${count === 1 ? "" : "s"}`;
