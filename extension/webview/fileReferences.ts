// Finds the names of files in a reply, such as `src/calc.py:2:5` or `calc.py#L2-L4`.

/** The position is optional. It captures a line and a column, and skips the end of a range. */
const POSITION = /(?:(?::|#L)(?<line>\d{1,9})(?::(?<column>\d{1,9})|-L?\d{1,9})?)?/.source;
/** In prose, only a word with an extension counts as the name of a file. */
const PATH_IN_PROSE = /(?<![\w./@+-])(?<path>[\w./@+-]{0,300}[\w-]\.\w{1,12})/.source;
const REFERENCE_IN_PROSE = new RegExp(`${PATH_IN_PROSE}${POSITION}(?![\\w/])`, "g");
const LINK_TARGET = new RegExp(`^(?<path>.+?)${POSITION}$`);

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

function referenceOf({ groups = {} }: RegExpMatchArray): FileReference {
  const { path = "", line = "1", column = "1" } = groups;
  return { path, line: Number(line), column: Number(column) };
}

export function findReferences(text: string): FoundReference[] {
  return [...text.matchAll(REFERENCE_IN_PROSE)].map((match) => ({
    reference: referenceOf(match),
    start: match.index,
    end: match.index + match[0].length,
  }));
}

/** Reads the target of a Markdown link. Its path may hold spaces, and needs no extension. */
export function parseLinkTarget(target: string): FileReference | undefined {
  const match = LINK_TARGET.exec(target);
  return match ? referenceOf(match) : undefined;
}
