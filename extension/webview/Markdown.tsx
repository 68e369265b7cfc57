import hljs from "highlight.js/lib/common";
import MarkdownIt from "markdown-it";
import { useMemo } from "preact/hooks";

const HIGHLIGHT_CHARS = 50_000;

// With `html` off the output holds only tags that markdown-it made, around escaped text.
const markdown = new MarkdownIt({
  html: false,
  highlight: (code: string, language: string) =>
    code.length < HIGHLIGHT_CHARS && hljs.getLanguage(language)
      ? hljs.highlight(code, { language }).value
      : "",
}).disable("image");
markdown.validateLink = (url: string) => /^(https?|mailto):/i.test(url);

export function Markdown({ text }: { text: string }) {
  const html = useMemo(() => markdown.render(text), [text]);
  return <div class="markdown" dangerouslySetInnerHTML={{ __html: html }} />;
}
