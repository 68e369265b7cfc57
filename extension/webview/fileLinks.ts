// Turns the file names in a reply into links, once the extension host has found that they exist.
import {
  chooseReferences,
  type FileReference,
  findReferences,
  type FoundReference,
  parseLinkTarget,
} from "./fileReferences";
import { post } from "./host";

const MAX_PATHS_PER_REQUEST = 500;

const MAX_CODE_SPAN_CHARS = 300;

const existingPaths = new Set<string>();
const pathsToAskAbout = new Set<string>();
/** These replies name files that are not known to exist. */
const waitingReplies = new Set<HTMLElement>();

/** Returns the text nodes that are outside code blocks and links. */
function plainTextNodes(reply: HTMLElement): Text[] {
  const walker = document.createTreeWalker(reply, NodeFilter.SHOW_TEXT);
  const nodes: Text[] = [];
  while (walker.nextNode()) {
    const node = walker.currentNode as Text;
    if (!node.parentElement?.closest("pre, a, [data-file], .code-bar")) nodes.push(node);
  }
  return nodes;
}

/** Returns the Markdown links to files that cannot be clicked yet. */
function inactiveLinks(reply: HTMLElement): { element: HTMLElement; reference: FileReference }[] {
  return [...reply.querySelectorAll<HTMLElement>("[data-file]:not([role])")].flatMap((element) => {
    const reference = parseLinkTarget(element.dataset.file ?? "");
    return reference ? [{ element, reference }] : [];
  });
}

/** A code span may be one name as a whole, whatever characters that has. */
function referencesIn(node: Text): FoundReference[] {
  const isCodeSpan = node.parentElement?.tagName === "CODE" && node.parentElement.childNodes.length === 1;
  const whole = isCodeSpan && node.length <= MAX_CODE_SPAN_CHARS ? parseLinkTarget(node.data) : undefined;
  const inParts = findReferences(node.data);
  return whole ? [{ reference: whole, start: 0, end: node.length }, ...inParts] : inParts;
}

function activateLink(element: HTMLElement, reference: FileReference): void {
  const open = () => post({ type: "showPlace", ...reference });
  element.role = "link";
  element.tabIndex = 0;
  element.title = `Open ${reference.path}`;
  element.dataset.file = reference.path;
  element.onclick = open;
  element.onkeydown = ({ key }) => {
    if (key === "Enter") open();
  };
}

function wrapInSpan(node: Text, start: number, end: number): HTMLElement {
  const span = document.createElement("span");
  const range = new Range();
  range.setStart(node, start);
  range.setEnd(node, end);
  range.surroundContents(span);
  return span;
}

function linkExistingFiles(reply: HTMLElement): void {
  for (const { element, reference } of inactiveLinks(reply)) {
    if (existingPaths.has(reference.path)) activateLink(element, reference);
  }
  for (const node of plainTextNodes(reply)) {
    // Wrapping splits the node, so going backwards keeps the remaining offsets valid.
    const references = chooseReferences(referencesIn(node), (path) => existingPaths.has(path));
    for (const { reference, start, end } of references.reverse()) {
      activateLink(wrapInSpan(node, start, end), reference);
    }
  }
}

/** Links the files that are known to exist, and asks the extension host about the others. */
export function linkFiles(reply: HTMLElement): void {
  const inText = plainTextNodes(reply).flatMap(referencesIn);
  const paths = new Set([...inText, ...inactiveLinks(reply)].map(({ reference }) => reference.path));
  const unknownPaths = [...paths].filter((path) => !existingPaths.has(path));
  linkExistingFiles(reply);
  if (!unknownPaths.length) return;
  waitingReplies.add(reply);
  if (!pathsToAskAbout.size) setTimeout(askAboutPaths);
  for (const path of unknownPaths) pathsToAskAbout.add(path);
}

/** A chat that is opened draws many replies at once, and they share their requests. */
function askAboutPaths(): void {
  const paths = [...pathsToAskAbout];
  pathsToAskAbout.clear();
  while (paths.length) post({ type: "findPaths", paths: paths.splice(-MAX_PATHS_PER_REQUEST) });
}

/** Takes the extension host's answer, and links these files in the replies that were waiting. */
export function receiveExistingPaths(paths: string[]): void {
  for (const reply of waitingReplies) {
    if (!reply.isConnected) waitingReplies.delete(reply);
  }
  if (paths.every((path) => existingPaths.has(path))) return;
  for (const path of paths) existingPaths.add(path);
  waitingReplies.forEach(linkExistingFiles);
}
