// Draws a long text that is not part of the answer, such as the model's thinking, folded to one line.
import { useState } from "preact/hooks";
import { Icon } from "./widgets";

const PREVIEW_CHARS = 200;

interface AsideProps {
  icon: string;
  title: string;
  text: string;
  /** While the text is streaming, the folded row shows its last line instead of its start. */
  streaming?: boolean;
}

export function Aside({ icon, title, text, streaming }: AsideProps) {
  const [open, setOpen] = useState(false);
  const trimmed = text.trim();
  const preview = streaming ? trimmed.slice(trimmed.lastIndexOf("\n") + 1) : trimmed;
  return (
    <div class="aside muted">
      <button type="button" class="row" aria-expanded={open} onClick={() => setOpen(!open)}>
        <Icon name={icon} /> {title}
        {!open && <span class="glimpse">{preview.slice(0, PREVIEW_CHARS).replaceAll("*", "")}</span>}
      </button>
      {open && <p class="tile-body detail">{trimmed}</p>}
    </div>
  );
}
