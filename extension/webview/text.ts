// Prepares text for display.

const INVISIBLE_CHARACTER = /(?![\n\t\u200d])[\p{Cc}\p{Cf}]/gu;

/** Spells out the characters that could hide or reorder part of a command or a diff. */
export function escapeInvisible(text: string): string {
  return text.replace(INVISIBLE_CHARACTER, (character) => {
    const code = character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0");
    return `⟨U+${code}⟩`;
  });
}

/** Returns, for example, "1 file" or "2 files". */
export function plural(count: number, noun: string): string {
  return count === 1 ? `1 ${noun}` : `${count} ${noun}s`;
}

export function splitPath(path: string): { folder: string; name: string } {
  const slash = path.lastIndexOf("/");
  return { folder: path.slice(0, Math.max(slash, 0)), name: path.slice(slash + 1) };
}

export function describeMove(from: string, to: string): string {
  const old = splitPath(from);
  return old.folder === splitPath(to).folder ? `Renamed from ${old.name}` : `Moved from ${from}`;
}
