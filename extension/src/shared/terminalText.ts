// Turns a job's log, or a script in a reply, into text for a terminal.

const CONTROL_CHARACTER = /(?![\n\r\t])\p{Cc}/gu;

/** Removes the characters that a terminal would obey, and ends each line as a terminal needs. */
export function asTerminalText(text: string): string {
  return text.replace(CONTROL_CHARACTER, "").replaceAll("\n", "\r\n");
}

/** Joining such a line with the next would change what the script does. */
const NEEDS_ITS_OWN_LINE = /<<|\s#|(?:[{(|&;]|\b(?:do|then|else|in))$|^(?:if|for|while|case|function)\b/;

function hasOpenQuote(line: string): boolean {
  return /["'`]/.test(line.replace(/\\.|"(?:[^"\\]|\\.)*"|'[^']*'|`[^`]*`/g, ""));
}

/**
 * Returns a script as one line, since a terminal would run each line as soon as it ends. Returns
 * undefined if the script cannot be written in that way.
 */
export function asOneCommandLine(script: string): string | undefined {
  const text = script.replace(CONTROL_CHARACTER, "").replace(/\r\n?/g, "\n").replaceAll("\t", " ");
  let lines = text
    .replace(/\s*\\\n\s*/g, " ")
    .split("\n")
    .map((line) => line.trim());
  // In a transcript, only the lines after a prompt are commands.
  if (lines[0]?.startsWith("$ ")) {
    lines = lines.filter((line) => line.startsWith("$ ")).map((line) => line.slice(2));
  }
  lines = lines.filter((line) => line && !line.startsWith("#"));
  if (lines.length > 1 && lines.some((line) => NEEDS_ITS_OWN_LINE.test(line) || hasOpenQuote(line))) {
    return undefined;
  }
  return lines.join(" && ");
}
