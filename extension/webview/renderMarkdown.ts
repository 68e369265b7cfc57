// Turns the model's Markdown into HTML that is safe to insert: it has no raw HTML and no images.
import hljs from "highlight.js/lib/common";
import MarkdownIt from "markdown-it";
import type { CodeAction } from "../src/shared/messages";

const MAX_HIGHLIGHTED_CHARS = 50_000;
const WEB_ADDRESS = /^(https?|mailto):/i;
/** The address of a file has no scheme. A line, a column or a range of lines may follow it. */
const FILE_ADDRESS = /^[^:]+(:\d+){0,2}(-\d+)?$/;

const TASK_MARK = /^\[([ xX])\] /;
const SHELLS = /^(sh|bash|zsh|fish|shell|console|shellsession|powershell|pwsh|ps1)$/i;
const CODE_BUTTONS = {
  copy: { icon: "copy", label: "Copy", isHarmless: true },
  insert: { icon: "insert", label: "Insert at the cursor", isHarmless: false },
  apply: { icon: "git-pull-request-go-to-changes", label: "Apply as a reviewed edit", isHarmless: false },
  terminal: { icon: "terminal", label: "Insert in terminal", isHarmless: false },
};

/** An empty result makes markdown-it escape the code and leave it plain. */
function highlight(code: string, language: string): string {
  if (code.length >= MAX_HIGHLIGHTED_CHARS || !hljs.getLanguage(language)) return "";
  return hljs.highlight(code, { language }).value;
}

// With `html` off, the output holds only tags that markdown-it made, around escaped text.
const markdown = new MarkdownIt({ html: false, linkify: true, highlight }).disable("image");
// A file's name, such as `setup.py` or `README.md`, would otherwise pass for a domain.
markdown.linkify.set({ fuzzyLink: false, fuzzyEmail: false });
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

markdown.core.ruler.push("tasks", (state) => {
  for (const [index, { children }] of state.tokens.entries()) {
    const first = children?.[0];
    const mark = first?.type === "text" ? TASK_MARK.exec(first.content) : null;
    const item = state.tokens[index - 2];
    if (!first || !mark || item?.type !== "list_item_open") continue;
    const box = new state.Token("html_inline", "", 0);
    box.content = `<input type="checkbox" disabled${mark[1] === " " ? "" : " checked"}> `;
    first.content = first.content.slice(mark[0].length);
    children?.unshift(box);
    item.attrSet("class", "task");
  }
});

function codeButton(action: CodeAction): string {
  const { icon, label, isHarmless } = CODE_BUTTONS[action];
  const attributes = `class="icon${isHarmless ? " harmless" : ""}" data-action="${action}" title="${label}" aria-label="${label}"`;
  return `<button type="button" ${attributes}><span class="codicon codicon-${icon}"></span></button>`;
}

const renderFence = markdown.renderer.rules.fence!;
markdown.renderer.rules.fence = (tokens, index, options, env, renderer) => {
  const [language = ""] = tokens[index]?.info.trim().split(/\s/) ?? [];
  const actions: CodeAction[] = SHELLS.test(language)
    ? ["terminal", "insert", "copy"]
    : ["apply", "insert", "copy"];
  const name = `<span class="language">${markdown.utils.escapeHtml(language)}</span>`;
  const bar = `<div class="code-bar">${name}${actions.map(codeButton).join("")}</div>`;
  return `<div class="code-block">${bar}${String(renderFence(tokens, index, options, env, renderer))}</div>`;
};

export function renderMarkdown(text: string): string {
  return markdown.render(text);
}
