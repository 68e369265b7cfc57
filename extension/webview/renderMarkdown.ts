// Turns the model's Markdown into HTML that is safe to insert: it has no raw HTML and no images.
import hljs from "highlight.js/lib/common";
import MarkdownIt from "markdown-it";

const MAX_HIGHLIGHTED_CHARS = 50_000;
const WEB_ADDRESS = /^(https?|mailto):/i;
/** The address of a file has no scheme. A line, a column or a range of lines may follow it. */
const FILE_ADDRESS = /^[^:]+(:\d+){0,2}(-\d+)?$/;

/** An empty result makes markdown-it escape the code and leave it plain. */
function highlight(code: string, language: string): string {
  if (code.length >= MAX_HIGHLIGHTED_CHARS || !hljs.getLanguage(language)) return "";
  return hljs.highlight(code, { language }).value;
}

// With `html` off, the output holds only tags that markdown-it made, around escaped text.
const markdown = new MarkdownIt({ html: false, highlight }).disable("image");
markdown.validateLink = (url: string) => WEB_ADDRESS.test(url) || FILE_ADDRESS.test(url);

// A link to a file becomes a span, so that the browser has no address to follow. See fileLinks.ts.
markdown.core.ruler.push("files", ({ tokens }) => {
  let isFileLink = false;
  for (const token of tokens.flatMap(({ children }) => children ?? [])) {
    if (token.type === "link_open") {
      const target = String(token.attrGet("href") ?? "");
      isFileLink = !WEB_ADDRESS.test(target);
      if (isFileLink) token.attrs = [["data-file", markdown.normalizeLinkText(target)]];
    }
    if (isFileLink && token.type.startsWith("link_")) token.tag = "span";
  }
});

export function renderMarkdown(text: string): string {
  return markdown.render(text);
}
