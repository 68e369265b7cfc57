// Defines the small components that the whole panel uses.
import type { ComponentChildren } from "preact";

export function Icon({ name, spin }: { name: string; spin?: boolean }) {
  const classes = ["codicon", `codicon-${name}`];
  if (spin) classes.push("codicon-modifier-spin");
  return <span class={classes.join(" ")} aria-hidden="true" />;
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

interface BannerProps {
  level: "error" | "warning" | "info";
  children: ComponentChildren;
}

export function Banner({ level, children }: BannerProps) {
  return (
    <div class={`banner ${level}`} role={level === "error" ? "alert" : "status"}>
      <Icon name={level} />
      <div class="banner-body">{children}</div>
    </div>
  );
}
