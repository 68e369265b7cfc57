// Draws a text of the model's. Its file names become links once it has stopped streaming.
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import type { CodeAction } from "../src/shared/messages";
import { linkFiles } from "./fileLinks";
import { post } from "./host";
import { patchChildren } from "./patchDom";
import { renderMarkdown } from "./renderMarkdown";

const CONFIRMATION_MS = 1200;

/** Shows a tick on a button for a moment, since copying has no other visible effect. */
export function confirmCopy(button: Element): void {
  const icon = button.querySelector(".codicon");
  icon?.classList.replace("codicon-copy", "codicon-check");
  setTimeout(() => icon?.classList.replace("codicon-check", "codicon-copy"), CONFIRMATION_MS);
}

function onClick({ target }: MouseEvent): void {
  const button = target instanceof Element ? target.closest<HTMLElement>("button[data-action]") : null;
  const block = button?.closest(".code-block");
  if (!button || !block) return;
  const action = button.dataset.action as CodeAction;
  const code = block.querySelector("pre")?.textContent.replace(/\n$/, "") ?? "";
  const language = block.querySelector(".language")?.textContent ?? "";
  post({ type: "useCode", action, code, language });
  if (action === "copy") confirmCopy(button);
}

export function Markdown({ text, streaming }: { text: string; streaming?: boolean }) {
  const root = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const rendered = document.createElement("template");
    rendered.innerHTML = renderMarkdown(text);
    if (root.current) patchChildren(root.current, rendered.content);
  }, [text]);
  useEffect(() => {
    if (!streaming && root.current) linkFiles(root.current);
  }, [text, streaming]);
  return <div ref={root} class="markdown" onClick={onClick} />;
}
