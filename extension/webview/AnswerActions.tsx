// Draws the buttons below a finished answer: copy it, have it written again, or fork after it.
import { useState } from "preact/hooks";
import type { Turn } from "../src/shared/timeline";
import { post } from "./host";
import { confirmCopy } from "./Markdown";
import { Button, Icon, IconButton } from "./widgets";

interface AnswerActionsProps {
  turn: Turn;
  nextTurnId?: string;
  canRegenerate: boolean;
  hasChanges: boolean;
}

export function AnswerActions({ turn, nextTurnId, canRegenerate, hasChanges }: AnswerActionsProps) {
  const [isChoosing, setChoosing] = useState(false);
  const { id, prompt, items } = turn;
  const answer = items.flatMap((item) => (item.kind === "text" ? [item.text] : [])).join("\n\n");
  if (!id || !answer) return null;

  const regenerate = ({ undoFiles }: { undoFiles: boolean }) => {
    const params = { turn: id, files: undoFiles, conversation: true };
    post({ type: "undo", request: { method: "creor/rewind", params }, editedPrompt: prompt });
  };

  function copy({ currentTarget }: MouseEvent): void {
    post({ type: "useCode", action: "copy", code: answer, language: "markdown" });
    confirmCopy(currentTarget as Element);
  }

  return (
    <>
      <div class="answer-actions">
        <button
          type="button"
          class="icon harmless"
          title="Copy the answer"
          aria-label="Copy the answer"
          onClick={copy}
        >
          <Icon name="copy" />
        </button>
        <IconButton
          icon="repo-forked"
          label="Fork the chat after this answer"
          onClick={() => post({ type: "fork", beforeTurn: nextTurnId, returnsMessage: false })}
        />
        {canRegenerate && (
          <IconButton
            icon="refresh"
            label="Regenerate the answer"
            onClick={() => (hasChanges ? setChoosing(!isChoosing) : regenerate({ undoFiles: false }))}
          />
        )}
      </div>
      {canRegenerate && isChoosing && (
        <div class="buttons" role="group" aria-label="What happens to the changed files">
          <Button onClick={() => regenerate({ undoFiles: true })}>Undo changes and regenerate</Button>
          <Button onClick={() => regenerate({ undoFiles: false })}>Keep changes and regenerate</Button>
        </div>
      )}
    </>
  );
}
