import type { RefObject } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { State } from "../src/state";
import { tell } from "./host";
import { useMentions } from "./Mentions";
import { Icon, IconButton } from "./parts";

export function Composer({ state, input }: { state: State; input: RefObject<HTMLTextAreaElement | null> }) {
  const [text, setText] = useState("");
  const [detached, setDetached] = useState<string>();
  const mentions = useMentions(state, input, text, setText);
  const attach = detached !== state.focus;

  useEffect(() => {
    const offered = state.draft?.text;
    if (offered) setText((typed) => (typed.trim() && typed !== offered ? `${offered}\n\n${typed}` : offered));
  }, [state.draft]);

  const stop = () => tell({ type: "run", command: "stop" });
  function send() {
    if (!text.trim() || (state.running && !text.startsWith("/"))) return;
    tell({ type: "send", prompt: text.trim(), attach });
    setText("");
  }

  function onKeyDown(event: KeyboardEvent) {
    if (event.isComposing || mentions.takesKey(event)) return;
    if (event.key === "Escape" && state.running) stop();
    if (event.key === "Tab" && event.shiftKey) {
      event.preventDefault();
      tell({ type: "run", command: "nextMode" });
    }
    // Shift+Tab is taken, so this is the keyboard's way back. A waiting card handles it itself.
    if (event.key === "ArrowUp" && event.altKey && !state.approvals.length)
      [...document.querySelectorAll<HTMLElement>("main button")].at(-1)?.focus();
    if (event.key === "Enter" && !event.shiftKey && !event.altKey) {
      event.preventDefault();
      send();
    }
  }

  const hint = state.approvals.length ? "Alt+Enter allows · Alt+↑ to the card" : "Working… Esc stops";
  return (
    <div class="composer">
      {mentions.list}
      <textarea
        ref={input}
        rows={2}
        aria-label="Message to Creor"
        placeholder={state.running ? hint : "Ask, or describe a change. @ names a file"}
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
        onKeyDown={onKeyDown}
        {...mentions.inputProps}
      />
      <div class="composer-bar">
        {state.focus && (
          <button
            type="button"
            class="chip"
            aria-pressed={attach}
            title={attach ? "Sent with your message. Click to leave it out." : "Left out. Click to send it."}
            onClick={() => setDetached(attach ? state.focus : undefined)}
          >
            <Icon name={attach ? "file" : "eye-closed"} /> <span>{state.focus}</span>
          </button>
        )}
        <span class="grow" />
        {state.model?.model && (
          <button
            type="button"
            class="chip plain"
            title={`${state.model.model}. Click to choose another.`}
            onClick={() => tell({ type: "run", command: "chooseModel" })}
          >
            <span>{state.model.model.split("/").at(-1)}</span>
          </button>
        )}
        {state.running ? (
          <IconButton icon="stop-circle" label="Stop" onClick={stop} />
        ) : (
          <IconButton icon="send" label="Send" onClick={send} />
        )}
      </div>
    </div>
  );
}
