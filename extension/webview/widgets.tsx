// Defines the small components that the whole panel uses.
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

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
  /** A stray click on this changes nothing, so it takes clicks at once. See clickGuard.ts. */
  isHarmless?: boolean;
}

export function IconButton({ icon, label, onClick, disabled, isHarmless }: IconButtonProps) {
  return (
    <button
      type="button"
      class={isHarmless ? "icon harmless" : "icon"}
      title={label}
      aria-label={label}
      disabled={disabled}
      onClick={onClick}
    >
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

interface PageProps {
  title: string;
  onClose: () => void;
  children: ComponentChildren;
}

/** Draws a page that takes the place of the chat. It takes the keyboard, and Escape closes it. */
export function Page({ title, onClose, children }: PageProps) {
  const page = useRef<HTMLElement>(null);
  useLayoutEffect(() => page.current?.focus(), []);

  function onKeyDown({ key }: KeyboardEvent): void {
    if (key === "Escape") onClose();
  }

  return (
    <section ref={page} class="history page" aria-label={title} tabIndex={-1} onKeyDown={onKeyDown}>
      <div class="stored-row">
        <h2 class="grow">{title}</h2>
        <IconButton icon="close" label="Back to the chat" isHarmless onClick={onClose} />
      </div>
      {children}
    </section>
  );
}
