// A permission card. It never takes the focus, so that typing cannot approve anything.
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Approval, Decision } from "../src/wire.generated";
import { File } from "./Diff";
import { tell } from "./host";
import { Button, Icon, IconButton, visible } from "./parts";

const ICONS = { edit: "diff", command: "terminal", read: "eye", repeat: "sync", trust: "shield" };
const YES = { edit: "Accept", command: "Allow once", read: "Allow once", repeat: "Go on", trust: "Trust" };
const NO = { edit: "Reject", command: "Decline", read: "Decline", repeat: "Stop", trust: "Not now" };

function Files({ approval: { id, files } }: { approval: Approval }) {
  const buttons = (what: string, path: string, hunk_id?: string) =>
    [true, false].map((accept) => (
      <IconButton
        icon={accept ? "check" : "discard"}
        label={`${accept ? "Accept" : "Reject"} ${what}`}
        onClick={() => tell({ type: "decide", params: { approval_id: id, accept, path, hunk_id } })}
      />
    ));
  return (
    <div class="files">
      {files.map((file) => (
        <File
          key={file.path}
          file={file}
          startOpen={files.length <= 3}
          hunkActions={(hunk) => buttons("hunk", file.path, hunk.id)}
          actions={
            <>
              <IconButton
                icon="diff"
                label={`Open the diff of ${file.path}`}
                onClick={() => tell({ type: "showProposal", approvalId: id, path: file.path })}
              />
              {files.length > 1 && buttons(file.path, file.path)}
            </>
          }
        />
      ))}
    </div>
  );
}

export function Card({ approval }: { approval: Approval }) {
  const { kind } = approval;
  const [command, setCommand] = useState<string>();
  const [feedback, setFeedback] = useState("");
  const [save, setSave] = useState(false);
  const card = useRef<HTMLElement>(null);
  const editor = useRef<HTMLTextAreaElement>(null);

  const answer = (choice: Decision["choice"]) =>
    tell({
      type: "answer",
      params: {
        approval_id: approval.id,
        decision: { choice, command, save, feedback: choice === "deny" ? feedback.trim() : "" },
      },
    });

  useEffect(() => editor.current?.focus(), [command === undefined]);
  useLayoutEffect(() => {
    const onKey = (event: KeyboardEvent) => {
      if (!event.altKey || event.repeat || !["Enter", "ArrowUp"].includes(event.key)) return;
      event.preventDefault();
      if (event.key === "Enter") answer(event.shiftKey ? "deny" : "allow");
      else card.current?.focus();
    };
    document.addEventListener("keydown", onKey);
    return () => document.removeEventListener("keydown", onKey);
  });

  const several = approval.files.flatMap((file) => file.hunks).length > 1 ? " all" : "";
  return (
    <section ref={card} class="card" tabIndex={-1} aria-label={approval.title}>
      <h2 aria-live="assertive">
        <Icon name={ICONS[kind]} /> <span>{visible(approval.title)}</span>
      </h2>
      {approval.detail && <p class="detail">{visible(approval.detail)}</p>}
      {approval.command !== null &&
        (command === undefined ? (
          <div class="command">
            <pre>{visible(approval.command)}</pre>
            <IconButton
              icon="edit"
              label="Edit the command"
              onClick={() => setCommand(approval.command ?? "")}
            />
          </div>
        ) : (
          <textarea
            ref={editor}
            class="code"
            aria-label="Command"
            spellcheck={false}
            value={command}
            onInput={(event) => setCommand(event.currentTarget.value)}
          />
        ))}
      {approval.files.length > 0 && <Files approval={approval} />}
      {approval.unsaved.length > 0 && (
        <div class="unsaved">
          <p>
            <Icon name="warning" /> The command will not see your unsaved work in{" "}
            {approval.unsaved.join(", ")}.
          </p>
          {approval.can_save && (
            <label>
              <input type="checkbox" checked={save} onChange={() => setSave(!save)} /> Save first
            </label>
          )}
        </div>
      )}
      <div class="buttons">
        <Button look="primary" title="Alt+Enter" onClick={() => answer("allow")}>
          {YES[kind] + several}
        </Button>
        <Button title="Shift+Alt+Enter" onClick={() => answer("deny")}>
          {NO[kind] + several}
        </Button>
        {approval.always && <Button onClick={() => answer("always")}>{approval.always}</Button>}
      </div>
      {kind !== "trust" && (
        <input
          type="text"
          placeholder="Or say what to do instead"
          aria-label="Decline, and say what to do instead"
          value={feedback}
          onInput={(event) => setFeedback(event.currentTarget.value)}
          onKeyDown={(event) =>
            event.key === "Enter" && !event.altKey && !event.isComposing && feedback.trim() && answer("deny")
          }
        />
      )}
      <p class="muted reason">{approval.reason}</p>
    </section>
  );
}
