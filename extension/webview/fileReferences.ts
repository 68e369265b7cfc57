// Finds what may be the names of files in a text, such as `src/calc.py:2:5` or `calc.py#L2-L4`.

/** The position is optional. It captures a line and a column, and skips the end of a range. */
const POSITION = /(?:(?::|#L)(?<line>\d{1,9})(?::(?<column>\d{1,9})|-L?\d{1,9})?)?/.source;
const LINK_TARGET = new RegExp(`^(?<path>.+?)${POSITION}$`);
const POSITION_AT_START = new RegExp(`^${POSITION}`);
/** A path may hold letters of any script, and the brackets of routes such as `app/[id]/page.tsx`. */
const WORD = /[\p{L}\p{M}\p{N}_./@+$~()[\]-]+/gu;
const MAX_PATH_CHARS = 300;
const HAS_EXTENSION = /[^./]\.[\p{L}\p{N}]{1,12}$|(?:^|\/)\.[\w-]+$/u;
const WELL_KNOWN_NAME = /^(?:[A-Z][a-z]+file|justfile|LICENSE|README|CHANGELOG|CODEOWNERS|NOTICE)$/;
const MAX_SPACES_IN_A_NAME = 3;

/** Lines and columns count from 1. */
export interface FileReference {
  path: string;
  line: number;
  column: number;
}

export interface FoundReference {
  reference: FileReference;
  /** The reference takes up the text from `start` to just before `end`. */
  start: number;
  end: number;
}

function referenceOf({ groups = {} }: RegExpMatchArray, path = groups.path ?? ""): FileReference {
  const { line = "1", column = "1" } = groups;
  return { path, line: Number(line), column: Number(column) };
}

function looksLikeAFile(path: string): boolean {
  if (path.length > MAX_PATH_CHARS) return false;
  return HAS_EXTENSION.test(path) || WELL_KNOWN_NAME.test(path) || /[^/]\/[^/]/.test(path);
}

/** Returns where a name that has a word at `start` may begin: it can hold spaces, or follow a bracket. */
function possibleStarts(text: string, start: number, earlierWords: RegExpExecArray[]): number[] {
  const starts = [start];
  for (const word of earlierWords.toReversed()) {
    const wordEnd = word.index + word[0].length;
    if (text.slice(wordEnd, starts[0]) !== " " || /[.)]$/.test(word[0])) break;
    starts.unshift(word.index);
  }
  return starts.flatMap((each) => ("([".includes(text.charAt(each)) ? [each, each + 1] : [each]));
}

/** Returns every reading of each possible name. Of those that end alike, the longest comes first. */
export function findReferences(text: string): FoundReference[] {
  const found: FoundReference[] = [];
  const words = [...text.matchAll(WORD)];
  for (const [index, word] of words.entries()) {
    if (word[0].length > MAX_PATH_CHARS) continue;
    const name = word[0].replace(/[.)\]]+$/, "");
    if (!looksLikeAFile(name.replace(/^[([]/, ""))) continue;
    const nameEnd = word.index + name.length;
    const position = POSITION_AT_START.exec(text.slice(nameEnd, nameEnd + 30))!;
    const earlierWords = words.slice(Math.max(index - MAX_SPACES_IN_A_NAME, 0), index);
    for (const start of possibleStarts(text, word.index, earlierWords)) {
      const reference = referenceOf(position, text.slice(start, nameEnd));
      found.push({ reference, start, end: nameEnd + position[0].length });
    }
  }
  return found;
}

/** Keeps the longest reading of each name that is a file. No two of the results overlap. */
export function chooseReferences(
  found: FoundReference[],
  isFile: (path: string) => boolean,
): FoundReference[] {
  const chosen: FoundReference[] = [];
  for (const candidate of found) {
    if (candidate.start >= (chosen.at(-1)?.end ?? 0) && isFile(candidate.reference.path)) {
      chosen.push(candidate);
    }
  }
  return chosen;
}

/** Reads the target of a Markdown link, or a code span. Its path may hold anything. */
export function parseLinkTarget(target: string): FileReference | undefined {
  const match = LINK_TARGET.exec(target);
  return match ? referenceOf(match) : undefined;
}

/** Reads a line of a search's result, which begins with a path and may go on with `:LINE`. */
export function referenceAtStartOf(line: string): FoundReference | undefined {
  const match = /^(?<path>[^\s:[][^:]{0,300}?)(?::(?<line>\d{1,9})(?=[:\s-]|$)|$)/.exec(line);
  return match ? { reference: referenceOf(match), start: 0, end: match[0].length } : undefined;
}
