// Turns a job's log into text for a terminal.

const CONTROL_CHARACTER = /(?![\n\r\t])\p{Cc}/gu;

/** Removes the characters that a terminal would obey, and ends each line as a terminal needs. */
export function asTerminalText(text: string): string {
  return text.replace(CONTROL_CHARACTER, "").replaceAll("\n", "\r\n");
}
