// A permission card. It never takes the focus, so that typing cannot approve anything.
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Approval, Decision } from "../src/wire.generated";
import { CheckResult } from "./Checks";
import { Field } from "./Field";
import { tell } from "./host";
import { Markdown } from "./Markdown";
import { Button, Icon, IconButton, visible } from "./parts";
import { ReviewFiles, ReviewProgress, summarizeReview } from "./Review";

/** A card that is younger than this has not been read, so Alt+Enter was meant for the one before. */
const UNREAD_MS = 400;

const LOOKS: Record<Approval["kind"], { icon: string; yes: string; no: string }> = {
  edit: { icon: "diff", yes: "Accept", no: "Reject" },
  command: { icon: "terminal", yes: "Allow once", no: "Decline" },
  blocked: { icon: "lock", yes: "Allow once", no: "Keep blocked" },
  read: { icon: "eye", yes: "Allow once", no: "Decline" },
  tool: { icon: "tools", yes: "Allow", no: "Decline" },
  secret: { icon: "key", yes: "Commit anyway", no: "Decline" },
  repeat: { icon: "sync", yes: "Go on", no: "Stop" },
  trust: { icon: "shield", yes: "Trust", no: "Not now" },
  plan: { icon: "checklist", yes: "Implement", no: "Keep planning" },
  question: { icon: "question", yes: "Answer", no: "Skip" },
  credential: { icon: "key", yes: "Give it", no: "Decline" },
  discard: { icon: "trash", yes: "Remove it", no: "Keep it" },
  download: { icon: "cloud-download", yes: "Download", no: "Not now" },
};

type Scope = Decision["scope"];

interface RememberProps {
  patterns: string[];
  disabled: boolean;
  answer: (scope: Scope) => void;
}

function Remember({ patterns, disabled, answer }: RememberProps) {
  return (
    <div class="remember" role="group" aria-label="Always allow">
      <p>
        Always allow{" "}
        {patterns.map((pattern) => (
          <code>{visible(pattern)}</code>
        ))}
      </p>
      <div class="buttons">
        <Button disabled={disabled} onClick={() => answer("session")}>
          In this session
        </Button>
        <Button disabled={disabled} onClick={() => answer("project")}>
          In this project
        </Button>
      </div>
    </div>
  );
}

function describeUnsaved({ unsaved, unsaved_edits }: Approval): string {
  const work = `Unless it is saved, the command will not see your work in ${unsaved.join(", ")}`;
  return unsaved_edits.length ? `${work}, nor the accepted edit of ${unsaved_edits.join(", ")}.` : `${work}.`;
}

/** Whether a key was pressed in a field outside the card that holds text, such as the composer. */
function isInUnsentText({ target }: KeyboardEvent): boolean {
  return target instanceof HTMLTextAreaElement && !target.closest(".card") && target.value.trim() !== "";
}

/** Whatever ends the card, the text that it has not sent goes to the composer. */
function useUnsentText(texts: string[]) {
  const latest = useRef(texts);
  const sent = useRef<string[]>([]);
  latest.current = texts;
  useEffect(
    () => () => {
      const unsent = latest.current.filter((text) => text && !sent.current.includes(text));
      if (unsent.length) tell({ type: "returnToComposer", text: unsent.join("\n") });
    },
    [],
  );
  return (settled: string[]) => sent.current.push(...settled);
}

export function Card({ approval }: { approval: Approval }) {
  const { kind } = approval;
  const { icon, yes, no } = LOOKS[kind];
  const [network, setNetwork] = useState(approval.network === "wanted");
  const [command, setCommand] = useState<string>();
  const [feedback, setFeedback] = useState("");
  const [answers, setAnswers] = useState(approval.questions.map((): string[] => []));
  const [value, setValue] = useState("");
  const [save, setSave] = useState(approval.can_save && approval.unsaved_edits.length > 0);
  const card = useRef<HTMLElement>(null);
  const editor = useRef<HTMLTextAreaElement>(null);

  const [shownAt] = useState(() => performance.now());
  const [wasKeyRefused, setKeyRefused] = useState(false);

  const review = summarizeReview(approval.review);
  const reason = feedback.trim();
  const isCommandEmpty = command?.trim() === "";
  const mayAllow = !reason && !isCommandEmpty && !review.hasOnlyConflicts;
  const editedCommand = command === approval.command ? "" : (command?.trim() ?? "");
  const typedAnswers = answers.flatMap((given, index) =>
    given.filter((text) => !approval.questions[index]?.options.includes(text)),
  );
  const markAsSent = useUnsentText([reason, editedCommand, ...typedAnswers]);

  function answer(choice: Decision["choice"], more?: Partial<Decision>): void {
    const decision: Decision = { choice, ...more, command, save, network };
    if (choice === "deny") {
      decision.feedback = reason;
      markAsSent([reason, editedCommand]);
    } else {
      if (!mayAllow) return;
      decision.answers = answers;
      decision.value = value;
      markAsSent([editedCommand, ...typedAnswers]);
    }
    tell({ type: "answer", params: { approval_id: approval.id, decision } });
  }

  function onKey(event: KeyboardEvent): void {
    if (!event.altKey || event.repeat || !["Enter", "ArrowUp"].includes(event.key)) return;
    event.preventDefault();
    if (event.key === "ArrowUp") card.current?.focus();
    else if (event.shiftKey) answer("deny");
    else if (isInUnsentText(event)) setKeyRefused(true);
    else if (event.timeStamp - shownAt >= UNREAD_MS) answer("allow");
  }

  useEffect(() => editor.current?.focus(), [command === undefined]);
  useLayoutEffect(() => {
    document.addEventListener("keydown", onKey);
    return () => document.removeEventListener("keydown", onKey);
  });

  const all = review.hunkCount > 1 ? " all" : "";
  let yesTitle = yes + all;
  if (save) yesTitle = "Save and allow";
  if (network) yesTitle = save ? "Save and allow with network" : "Allow with network";
  if (review.rejectedCount) yesTitle = "Accept the rest";
  return (
    <section ref={card} class="card" tabIndex={-1} aria-label={approval.title}>
      <h2 aria-live="assertive">
        <Icon name={icon} /> <span>{visible(approval.title)}</span>
      </h2>
      {kind === "plan" && <Markdown text={approval.detail} />}
      {kind !== "plan" && approval.detail && <p class="detail">{visible(approval.detail)}</p>}
      {approval.questions.map((question, index) => (
        <Field
          question={question}
          onAnswer={(given) => setAnswers((old) => old.with(index, given))}
          onEnter={() => index === answers.length - 1 && answer("allow")}
        />
      ))}
      {kind === "credential" && (
        <input
          type="password"
          autocomplete="off"
          aria-label="The secret"
          onInput={(event) => setValue(event.currentTarget.value)}
          onKeyDown={(event) => event.key === "Enter" && !event.altKey && value && answer("allow")}
        />
      )}
      {approval.command !== null &&
        (command === undefined ? (
          <div class="command">
            <pre>{visible(approval.command)}</pre>
            {kind === "command" && (
              <IconButton
                icon="edit"
                label="Edit the command"
                onClick={() => setCommand(approval.command ?? "")}
              />
            )}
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
      {isCommandEmpty && (
        <p class="muted" role="status">
          The command is empty. Type one, or decline.
        </p>
      )}
      {approval.review.length > 0 && <ReviewFiles approval={approval} mayAccept={!reason} />}
      {review.hunkCount > 1 && (
        <ReviewProgress summary={review} rejectRest={() => answer("deny", { keep_accepted: true })} />
      )}
      {approval.check && <CheckResult check={approval.check} />}
      {approval.sandbox && (
        <p class={approval.unsandboxed ? "unsandboxed" : "muted"}>
          <Icon name={approval.unsandboxed ? "warning" : "shield"} /> {visible(approval.sandbox)}
        </p>
      )}
      {approval.network !== "no" && (
        <label>
          <input type="checkbox" checked={network} onChange={() => setNetwork(!network)} /> With network
        </label>
      )}
      {approval.unsaved.length > 0 && (
        <div class="unsaved">
          <p>
            <Icon name="warning" /> {visible(describeUnsaved(approval))}
          </p>
          {approval.can_save && (
            <label>
              <input type="checkbox" checked={save} onChange={() => setSave(!save)} /> Save first
            </label>
          )}
        </div>
      )}
      <div class="buttons">
        <Button
          look={reason ? "secondary" : "primary"}
          title="Alt+Enter"
          disabled={!mayAllow}
          onClick={() => answer("allow")}
        >
          {yesTitle}
        </Button>
        <Button
          look={reason ? "primary" : "secondary"}
          title="Shift+Alt+Enter"
          onClick={() => answer("deny")}
        >
          {no + all}
        </Button>
        {!!approval.check?.count && (
          <Button
            title="Reject all of it, and tell the model what it breaks"
            onClick={() => answer("deny", { send_problems: true })}
          >
            Send problems back
          </Button>
        )}
        {approval.can_preview && (
          <Button
            title="Run it on a copy, with no network, and review what it changes"
            disabled={!mayAllow}
            onClick={() => answer("preview")}
          >
            Preview
          </Button>
        )}
        {approval.always && !approval.remembers.length && (
          <Button disabled={!mayAllow} onClick={() => answer("always")}>
            {approval.always}
          </Button>
        )}
      </div>
      {approval.remembers.length > 0 && command === undefined && (
        <Remember
          patterns={approval.remembers}
          disabled={!mayAllow}
          answer={(scope) => answer("always", { scope })}
        />
      )}
      {!["trust", "download", "question", "credential"].includes(kind) && (
        <input
          type="text"
          placeholder="Or say what to do instead"
          aria-label="Decline, and say what to do instead"
          value={feedback}
          onInput={(event) => setFeedback(event.currentTarget.value)}
          onKeyDown={(event) =>
            event.key === "Enter" && !event.altKey && !event.isComposing && reason && answer("deny")
          }
        />
      )}
      {reason && (
        <p class="muted" role="status">
          Enter declines and sends this. To say yes, clear it first.
        </p>
      )}
      {wasKeyRefused && !reason && (
        <p class="muted" role="status">
          Alt+Enter does not say yes while you write a message. Send or clear it first.
        </p>
      )}
      {approval.reason && <p class="muted reason">{visible(approval.reason)}</p>}
    </section>
  );
}
