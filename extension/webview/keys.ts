/** Alt+Enter belongs to the card, and an Enter during composition belongs to the input method. */
export function isPlainEnter(event: KeyboardEvent): boolean {
  if (event.altKey || event.isComposing) return false;
  return event.key === "Enter";
}
