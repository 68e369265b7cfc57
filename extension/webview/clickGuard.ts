// Refuses a click on a button that has just appeared or moved under the pointer. Such a click was
// aimed at something else: the second half of a double click must not answer the next card.

const SETTLING_MS = 500;
/** A row only folds and unfolds, so a stray click on one does no harm. */
const GUARDED = "button:not(.row, .harmless)";

interface Placement {
  label: string;
  box: DOMRect;
  /** At this moment the button appeared, took another meaning, or was last clicked. */
  changedAt: number;
  /** The button has recently moved away from these places. */
  earlier: { box: DOMRect; leftAt: number }[];
  timer?: number;
}

const placements = new WeakMap<Element, Placement>();

function labelOf(button: Element): string {
  return button.getAttribute("aria-label") ?? button.textContent;
}

function contains(box: DOMRect, { clientX, clientY }: MouseEvent): boolean {
  // Mouse coordinates are rounded down, so the box's edges are too.
  const isWithinHeight = clientY >= Math.floor(box.top) && clientY <= box.bottom;
  const isInColumn = clientX >= Math.floor(box.left) && clientX <= box.right;
  return isWithinHeight && isInColumn;
}

/** Tells assistive technology that the button will take no click for a moment. */
function markAsSettling(button: Element, placement: Placement): void {
  button.setAttribute("aria-disabled", "true");
  clearTimeout(placement.timer);
  placement.timer = window.setTimeout(() => button.removeAttribute("aria-disabled"), SETTLING_MS);
}

/** Measures each button after the panel has changed. */
function followLayout(): void {
  const now = performance.now();
  const measured = [...document.querySelectorAll(GUARDED)].map((button) => ({
    button,
    box: button.getBoundingClientRect(),
  }));
  for (const { button, box } of measured) {
    const known = placements.get(button);
    const label = labelOf(button);
    if (known?.label !== label) {
      const placement = { label, box, changedAt: now, earlier: [], timer: known?.timer };
      placements.set(button, placement);
      markAsSettling(button, placement);
      continue;
    }
    const wasShown = known.box.width > 0;
    if (wasShown && Math.hypot(box.x - known.box.x, box.y - known.box.y) >= 1) {
      known.earlier = known.earlier.filter(({ leftAt }) => now - leftAt < SETTLING_MS);
      known.earlier.push({ box: known.box, leftAt: now });
      markAsSettling(button, known);
    }
    known.box = box;
  }
}

/** The user sees where their own scrolling takes a button, so that does not count as a move. */
function followScrolling(): void {
  for (const button of document.querySelectorAll(GUARDED)) {
    const known = placements.get(button);
    if (known) known.box = button.getBoundingClientRect();
  }
}

function wasAimedAt(placement: Placement, click: MouseEvent): boolean {
  const isRecent = (moment: number) => click.timeStamp - moment < SETTLING_MS;
  if (click.detail > 1 || isRecent(placement.changedAt)) return false;
  return placement.earlier.every(({ box, leftAt }) => !isRecent(leftAt) || contains(box, click));
}

function guardedButtonOf({ target }: MouseEvent): Element | null {
  return target instanceof Element ? target.closest(GUARDED) : null;
}

function onClick(click: MouseEvent): void {
  const button = guardedButtonOf(click);
  if (!button) return;
  const placement = placements.get(button);
  const isByKeyboard = click.detail === 0;
  if (!placement || isByKeyboard) return;
  if (wasAimedAt(placement, click)) {
    placement.changedAt = click.timeStamp;
    markAsSettling(button, placement);
    return;
  }
  click.preventDefault();
  click.stopPropagation();
  button.animate({ opacity: [0.3, 1] }, SETTLING_MS / 2); // This shows that the click was not taken.
}

/** A refused click must not leave the keyboard on the button either, where Enter would press it. */
function onMouseDown(press: MouseEvent): void {
  const button = guardedButtonOf(press);
  if (!button) return;
  const placement = placements.get(button);
  if (placement && !wasAimedAt(placement, press)) press.preventDefault();
}

export function guardClicks(root: Element): void {
  new MutationObserver(followLayout).observe(root, {
    subtree: true,
    childList: true,
    characterData: true,
    attributeFilter: ["aria-label", "class"],
  });
  new ResizeObserver(followLayout).observe(root);
  document.addEventListener("scroll", followScrolling, { capture: true, passive: true });
  document.addEventListener("mousedown", onMouseDown, { capture: true });
  document.addEventListener("click", onClick, { capture: true });
}
