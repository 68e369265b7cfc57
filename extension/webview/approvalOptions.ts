// Lays out the options of an approval on its card. The backend decides which options there are.
import type { ReviewSummary } from "../src/shared/reviewProgress";
import type { Approval, ApprovalOption } from "../src/wire.generated";

export interface CardOptions {
  /** The primary button gives this answer, and so does Alt+Enter. */
  agree: ApprovalOption;
  /** These buttons stand between the primary one and the one that declines. */
  besideAgree: ApprovalOption[];
  /** Shift+Alt+Enter gives this answer. */
  decline: ApprovalOption;
  /** These buttons follow the one that declines. */
  others: ApprovalOption[];
  /** These buttons stand below the patterns that they would always allow. */
  remember: ApprovalOption[];
  /** A checkbox stands in for each of these two options. */
  withNetwork?: ApprovalOption;
  saveFirst?: ApprovalOption;
}

export interface Checkboxes {
  network: boolean;
  save: boolean;
}

export function layOutOptions({ kind, options, remembers }: Approval): CardOptions {
  const find = (id: ApprovalOption["id"]) => options.find((option) => option.id === id);
  const findAll = (...ids: ApprovalOption["id"][]) => ids.flatMap((id) => find(id) ?? []);
  const allow = find("allow");
  const decline = find("deny");
  if (!allow || !decline) throw new Error("The approval lacks an option to allow or to deny it.");

  const layout: CardOptions = {
    agree: allow,
    besideAgree: [],
    decline,
    others: findAll("send_problems", "preview"),
    remember: [],
    withNetwork: find("allow_with_network"),
    saveFirst: find("save_and_allow"),
  };
  const allowAlways = find("allow_always");
  if (kind === "trust" && allowAlways) return { ...layout, agree: allowAlways, besideAgree: [allow] };
  const lasting = findAll("allow_for_session", "allow_always");
  if (remembers.length) return { ...layout, remember: lasting };
  return { ...layout, others: [...layout.others, ...lasting] };
}

function labelForAllHunks({ label }: ApprovalOption, review: ReviewSummary): string {
  return review.hunkCount > 1 ? `${label} all` : label;
}

/** The primary button names the option that the checkboxes have selected. */
export function agreeLabel(options: CardOptions, checked: Checkboxes, review: ReviewSummary): string {
  if (review.rejectedCount) return `${options.agree.label} the rest`;
  if (checked.save && options.saveFirst) {
    const { label } = options.saveFirst;
    return checked.network ? `${label} with network` : label;
  }
  if (checked.network && options.withNetwork) return options.withNetwork.label;
  return labelForAllHunks(options.agree, review);
}

export function declineLabel(options: CardOptions, review: ReviewSummary): string {
  return labelForAllHunks(options.decline, review);
}
