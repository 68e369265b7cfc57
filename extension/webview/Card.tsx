// Draws an approval as a card. It never takes the focus, so that typing cannot approve anything.
import { useContext, useRef, useState } from "preact/hooks";
import { summarizeReview } from "../src/shared/reviewProgress";
import type { Approval, ApprovalOption, Decision } from "../src/wire.generated";
import { agreeLabel, declineLabel, isLasting, lastingScope, layOutOptions } from "./approvalOptions";
import {
  Checkbox,
  CommandField,
  Detail,
  FeedbackField,
  Hint,
  NetworkNote,
  Patterns,
  SandboxNote,
  SecretField,
  UnsavedWarning,
} from "./CardFields";
import { useCardShortcuts, useUnsentText } from "./cardHooks";
import { CheckResult } from "./Checks";
import { EditedPlans } from "./contexts";
import { DraftEvidence } from "./Draft";
import { post } from "./host";
import { QuestionField } from "./QuestionField";
import { ReviewFiles, ReviewProgress } from "./Review";
import { type MenuItem, SplitButton } from "./SplitButton";
import { escapeInvisible } from "./text";
import { Button, Icon } from "./widgets";

const ICONS: Record<Approval["kind"], string> = {
  edit: "diff",
  command: "terminal",
  blocked: "lock",
  read: "eye",
  tool: "tools",
  secret: "key",
  repeat: "sync",
  trust: "shield",
  plan: "checklist",
  question: "question",
  credential: "key",
  discard: "trash",
  download: "cloud-download",
  host: "globe",
};
const MIN_VISIBLE_PIXELS = 60;
const KINDS_WITHOUT_FEEDBACK: Approval["kind"][] = ["trust", "download", "question", "credential"];

/** Returns the answers that the user typed, and leaves out those that they picked from a list. */
function typedAnswersOf({ questions }: Approval, answers: string[][]): string[] {
  return answers.flatMap((given, index) => given.filter((text) => !questions[index]?.options.includes(text)));
}

export function Card({ approval }: { approval: Approval }) {
  const { kind } = approval;
  const review = summarizeReview(approval.review);
  const card = useRef<HTMLElement>(null);
  const [save, setSave] = useState(approval.can_save && approval.unsaved_edits.length > 0);
  const [command, setCommand] = useState<string>();
  const [typedFeedback, setTypedFeedback] = useState("");
  const [answers, setAnswers] = useState(approval.questions.map((): string[] => []));
  const [secret, setSecret] = useState("");
  const editedPlans = useContext(EditedPlans);

  const options = layOutOptions(approval, command !== undefined);
  const isCompact = kind === "command" || kind === "host";
  const feedback = typedFeedback.trim();
  const agreeLook = feedback ? "secondary" : "primary";
  const isCommandEmpty = command?.trim() === "";
  const mayAgree = !feedback && !isCommandEmpty && !review.hasOnlyConflicts;
  const editedCommand = command === approval.command ? "" : (command?.trim() ?? "");
  const typedAnswers = typedAnswersOf(approval, answers);
  const { markAsSent } = useUnsentText([feedback, editedCommand, ...typedAnswers]);

  /** Sends the decision of an option, completed with what the user has entered on the card. */
  function answer(option: ApprovalOption, overrides?: Partial<Decision>): void {
    const decision: Decision = { ...option.decision, ...overrides, command, save };
    if (kind === "plan") decision.plan = editedPlans[approval.detail];
    if (decision.choice === "deny") {
      decision.feedback = feedback;
      markAsSent([feedback, editedCommand]);
    } else {
      if (!mayAgree) return;
      decision.answers = answers;
      decision.value = secret;
      markAsSent([editedCommand, ...typedAnswers]);
    }
    post({ type: "answer", params: { approval_id: approval.id, decision } });
  }

  const agree = () => answer(options.agree);
  const decline = () => answer(options.decline);

  function reveal(): boolean {
    const paneBottom = card.current?.closest("main")?.getBoundingClientRect().bottom ?? Infinity;
    const isBelowView = (card.current?.getBoundingClientRect().top ?? 0) > paneBottom - MIN_VISIBLE_PIXELS;
    if (isBelowView) card.current?.scrollIntoView({ block: "nearest" });
    return isBelowView;
  }

  const shortcuts = useCardShortcuts({ agree, decline, reveal, focus: () => card.current?.focus() });

  function optionButton(option: ApprovalOption) {
    const isDisabled = option.decision.choice !== "deny" && !mayAgree;
    return (
      <Button key={option.id} title={option.hint} disabled={isDisabled} onClick={() => answer(option)}>
        {option.label}
      </Button>
    );
  }

  function menuItem(option: ApprovalOption): MenuItem {
    const item = { id: option.id, label: option.label, hint: option.hint, onChoose: () => answer(option) };
    if (!isLasting(option) || !approval.remembers.length) return item;
    const label = (
      <>
        Always allow <Patterns patterns={approval.remembers} /> {lastingScope(option)}
      </>
    );
    return { ...item, label };
  }

  const reason = approval.reason && <p class="muted reason">{escapeInvisible(approval.reason)}</p>;
  return (
    <section ref={card} class={isCompact ? "card compact" : "card"} tabIndex={-1} aria-label={approval.title}>
      <h2 aria-live="assertive">
        <Icon name={ICONS[kind]} /> <span>{escapeInvisible(approval.title)}</span>
      </h2>
      {!approval.draft && <Detail approval={approval} />}
      {approval.questions.map((question, index) => (
        <QuestionField
          question={question}
          onAnswer={(given) => setAnswers((old) => old.with(index, given))}
          onEnter={index === answers.length - 1 ? agree : undefined}
        />
      ))}
      {kind === "credential" && <SecretField value={secret} onInput={setSecret} onEnter={agree} />}
      {approval.command !== null && (
        <CommandField
          proposed={approval.command}
          edited={command}
          isEditable={kind === "command"}
          onEdit={setCommand}
        />
      )}
      {isCommandEmpty && <Hint text="The command is empty. Type one, or decline." />}
      {approval.review.length > 0 && <ReviewFiles approval={approval} mayAccept={!feedback} />}
      {review.hunkCount > 1 && (
        <ReviewProgress
          approvalId={approval.id}
          summary={review}
          isDraft={approval.draft !== null}
          rejectRest={() => answer(options.decline, { keep_accepted: true })}
        />
      )}
      <DraftEvidence approval={approval} />
      {approval.check && <CheckResult check={approval.check} approval={approval} />}
      {isCompact && (
        <div class="notes">
          {reason}
          {approval.sandbox && <SandboxNote approval={approval} />}
          {options.agree.decision.network && <NetworkNote />}
        </div>
      )}
      {!isCompact && approval.sandbox && <SandboxNote approval={approval} />}
      {approval.unsaved.length > 0 && (
        <div class="unsaved">
          <UnsavedWarning approval={approval} />
          {options.saveFirst && <Checkbox label="Save first" checked={save} onChange={setSave} />}
        </div>
      )}
      {kind === "host" && (
        <p>
          Allow <Patterns patterns={approval.remembers} />
        </p>
      )}
      <div class={kind === "host" ? "buttons equal" : "buttons"}>
        <SplitButton
          look={agreeLook}
          disabled={!mayAgree}
          menuLabel="More ways to allow"
          items={options.menu.map(menuItem)}
        >
          <Button look={agreeLook} title="Alt+Enter" disabled={!mayAgree} onClick={agree}>
            {agreeLabel(options, save, review)}
          </Button>
        </SplitButton>
        {options.besideAgree.map(optionButton)}
        <Button look={feedback ? "primary" : "secondary"} title="Shift+Alt+Enter" onClick={decline}>
          {approval.draft ? options.decline.label : declineLabel(options, review)}
        </Button>
        {options.others.map(optionButton)}
      </div>
      {options.remember.length > 0 && (
        <div class="remember" role="group" aria-label="Always allow">
          <p>
            Always allow <Patterns patterns={approval.remembers} />
          </p>
          <div class="buttons">{options.remember.map(optionButton)}</div>
        </div>
      )}
      {!KINDS_WITHOUT_FEEDBACK.includes(kind) && (
        <FeedbackField value={typedFeedback} onInput={setTypedFeedback} onEnter={decline} />
      )}
      {feedback && <Hint text="Enter declines and sends this text. To approve instead, clear it first." />}
      {shortcuts.wasRefused && !feedback && (
        <Hint text="Alt+Enter does not approve while you are writing a message. Send or clear it first." />
      )}
      {!isCompact && reason}
    </section>
  );
}
