// Lays out the options of an approval on its card. The backend decides which options there are.
import type { ReviewSummary } from "../src/shared/reviewProgress";
import type { Approval, ApprovalOption } from "../src/wire.generated";

export interface CardOptions {
  /** The primary button gives this answer, and so does Alt+Enter. */
  agree: ApprovalOption;
  /** The menu of the primary button holds these. */
  menu: ApprovalOption[];
  /** These buttons stand between the primary one and the one that declines. */
  besideAgree: ApprovalOption[];
  /** Shift+Alt+Enter gives this answer. */
  decline: ApprovalOption;
  /** These buttons follow the one that declines. */
  others: ApprovalOption[];
  /** These buttons stand below the patterns that they would always allow. */
  remember: ApprovalOption[];
  /** A checkbox stands in for this option. */
  saveFirst?: ApprovalOption;
}

/** Returns whether the option remembers the approval's patterns, for the session or the project. */
export function isLasting({ id }: ApprovalOption): boolean {
  return id === "allow_for_session" || id === "allow_always";
}

function belongsInMenu(option: ApprovalOption, allow: ApprovalOption, isCommandEdited: boolean): boolean {
  if (option === allow || option.decision.choice === "deny") return false;
  if (option.id === "save_and_allow") return false;
  if (option.id === "allow_with_network") return !allow.decision.network;
  // The patterns were made for the proposed command, so the backend remembers none for another.
  if (isLasting(option)) return !isCommandEdited;
  return true;
}

export function layOutOptions({ kind, options, remembers }: Approval, isCommandEdited = false): CardOptions {
  const find = (id: ApprovalOption["id"]) => options.find((option) => option.id === id);
  const allow = find("allow");
  const decline = find("deny");
  if (!allow || !decline) throw new Error("The approval lacks an option to allow or to deny it.");

  const layout: CardOptions = {
    agree: allow,
    menu: [],
    besideAgree: [],
    decline,
    others: options.filter(({ id }) => id === "send_problems"),
    remember: [],
    saveFirst: find("save_and_allow"),
  };
  if (kind === "command") {
    return { ...layout, menu: options.filter((option) => belongsInMenu(option, allow, isCommandEdited)) };
  }
  const allowAlways = find("allow_always");
  if (kind === "trust" && allowAlways) return { ...layout, agree: allowAlways, besideAgree: [allow] };
  const lasting = options.filter(isLasting);
  if (kind === "host") return { ...layout, besideAgree: lasting };
  if (remembers.length) return { ...layout, remember: lasting };
  return { ...layout, others: [...layout.others, ...lasting] };
}

function labelForAllHunks({ label }: ApprovalOption, review: ReviewSummary): string {
  return review.hunkCount > 1 ? `${label} all` : label;
}

/** The primary button says whether it also saves files, and whether it gives the network. */
export function agreeLabel(options: CardOptions, savesFirst: boolean, review: ReviewSummary): string {
  const { agree, saveFirst } = options;
  if (review.rejectedCount) return `${agree.label} the rest`;
  if (savesFirst && saveFirst) {
    return agree.decision.network ? `${saveFirst.label} with network` : saveFirst.label;
  }
  if (agree.decision.network) return "Allow with network";
  return labelForAllHunks(agree, review);
}

/** Returns the words that follow "Always allow" and its patterns, such as "in this project". */
export function lastingScope({ label, decision }: ApprovalOption): string {
  const scope = label.toLowerCase();
  return decision.network ? `with network ${scope}` : scope;
}

export function declineLabel(options: CardOptions, review: ReviewSummary): string {
  return labelForAllHunks(options.decline, review);
}
