// Draws one of the model's questions, with its options and a field for another answer.
import { useId, useState } from "preact/hooks";
import type { Question } from "../src/wire.generated";
import { isPlainEnter } from "./keys";
import { escapeInvisible } from "./text";

interface QuestionFieldProps {
  question: Question;
  onAnswer: (answer: string[]) => void;
  onEnter?: () => void;
}

function placeholderFor({ kind, options }: Question): string {
  if (options.length) return "Another answer";
  return kind === "number" ? "A number" : "";
}

export function QuestionField({ question, onAnswer, onEnter }: QuestionFieldProps) {
  const { text, kind, options, descriptions } = question;
  const groupName = useId();
  const [chosen, setChosen] = useState<string[]>([]);
  const [typed, setTyped] = useState("");
  const isMultiple = kind === "multiple";

  function update(nextChosen: string[], nextTyped: string): void {
    setChosen(nextChosen);
    setTyped(nextTyped);
    const inListedOrder = options.filter((option) => nextChosen.includes(option));
    onAnswer([...inListedOrder, nextTyped.trim()].filter((answer) => answer !== ""));
  }

  function toggle(option: string): void {
    if (!isMultiple) {
      update([option], "");
    } else if (chosen.includes(option)) {
      const remaining = chosen.filter((other) => other !== option);
      update(remaining, typed);
    } else {
      update([...chosen, option], typed);
    }
  }

  return (
    <fieldset>
      <legend class="detail">{escapeInvisible(text)}</legend>
      {options.map((option) => (
        <label>
          <input
            {...(isMultiple ? { type: "checkbox" } : { type: "radio" })}
            name={groupName}
            checked={chosen.includes(option)}
            onChange={() => toggle(option)}
          />{" "}
          {escapeInvisible(option)}
          {Object.hasOwn(descriptions, option) && (
            <small class="muted">{escapeInvisible(descriptions[option] ?? "")}</small>
          )}
        </label>
      ))}
      <input
        type="text"
        inputMode={kind === "number" ? "decimal" : "text"}
        aria-label={options.length ? `${text} Another answer` : text}
        placeholder={placeholderFor(question)}
        value={typed}
        onInput={({ currentTarget: { value } }) => update(isMultiple ? chosen : [], value)}
        onKeyDown={(event) => {
          if (isPlainEnter(event)) onEnter?.();
        }}
      />
    </fieldset>
  );
}
