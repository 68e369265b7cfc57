// Draws a text of the model's. Its file names become links once it has stopped streaming.
import { useEffect, useMemo, useRef } from "preact/hooks";
import { linkFiles } from "./fileLinks";
import { renderMarkdown } from "./renderMarkdown";

export function Markdown({ text, streaming }: { text: string; streaming?: boolean }) {
  const html = useMemo(() => renderMarkdown(text), [text]);
  const root = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (!streaming && root.current) linkFiles(root.current);
  }, [html, streaming]);
  return <div ref={root} class="markdown" dangerouslySetInnerHTML={{ __html: html }} />;
}
