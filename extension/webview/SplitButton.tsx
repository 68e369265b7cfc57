// Draws a button with a menu of related actions beside it.
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Icon } from "./widgets";

export interface MenuItem {
  id: string;
  label: ComponentChildren;
  hint: string;
  onChoose: () => void;
}

/** Returns the index of the item that a key moves to. `current` is -1 while no item has the focus. */
function indexAfterKey(key: string, current: number, count: number): number | undefined {
  switch (key) {
    case "ArrowDown":
      return (current + 1) % count;
    case "ArrowUp":
      return current <= 0 ? count - 1 : current - 1;
    case "Home":
      return 0;
    case "End":
      return count - 1;
    default:
      return undefined;
  }
}

interface MenuProps {
  label: string;
  items: MenuItem[];
  onClose: () => void;
}

function Menu({ label, items, onClose }: MenuProps) {
  const menu = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    // The menu takes the focus, and not its first item, so that a second Enter chooses nothing.
    menu.current?.focus({ preventScroll: true });
    menu.current?.scrollIntoView({ block: "nearest" });
  }, []);

  function onKeyDown(event: KeyboardEvent): void {
    if (event.altKey || !menu.current) return;
    const buttons = [...menu.current.querySelectorAll("button")];
    const current = buttons.findIndex((button) => button === document.activeElement);
    const next = indexAfterKey(event.key, current, buttons.length);
    if (next === undefined) return;
    event.preventDefault();
    buttons[next]?.focus();
  }

  function choose(item: MenuItem): void {
    onClose();
    item.onChoose();
  }

  return (
    <div ref={menu} class="menu" role="menu" aria-label={label} tabIndex={-1} onKeyDown={onKeyDown}>
      {items.map((item) => (
        <button key={item.id} type="button" role="menuitem" tabIndex={-1} onClick={() => choose(item)}>
          {item.label}
          {item.hint && <small class="muted">{item.hint}</small>}
        </button>
      ))}
    </div>
  );
}

interface SplitButtonProps {
  /** This is the main button. */
  children: ComponentChildren;
  look: "primary" | "secondary";
  disabled: boolean;
  menuLabel: string;
  items: MenuItem[];
}

export function SplitButton({ children, look, disabled, menuLabel, items }: SplitButtonProps) {
  const [isOpen, setOpen] = useState(false);
  const toggle = useRef<HTMLButtonElement>(null);
  if (!items.length) return <>{children}</>;

  function close(): void {
    toggle.current?.focus();
    setOpen(false);
  }

  function onKeyDown(event: KeyboardEvent): void {
    if (isOpen && event.key === "Escape") {
      event.stopPropagation();
      close();
    } else if (!isOpen && event.key === "ArrowDown") {
      event.preventDefault();
      setOpen(true);
    }
  }

  function onFocusOut({ currentTarget, relatedTarget }: FocusEvent): void {
    const staysInside = (currentTarget as Node).contains(relatedTarget as Node | null);
    if (!staysInside) setOpen(false);
  }

  return (
    <div class="split-button" onKeyDown={onKeyDown} onFocusOut={onFocusOut}>
      {children}
      <button
        ref={toggle}
        type="button"
        class={look}
        title={menuLabel}
        aria-label={menuLabel}
        aria-haspopup="menu"
        aria-expanded={isOpen}
        disabled={disabled}
        onClick={() => setOpen(!isOpen)}
      >
        <Icon name="chevron-down" />
      </button>
      {isOpen && <Menu label={menuLabel} items={items} onClose={close} />}
    </div>
  );
}
