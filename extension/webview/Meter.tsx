// Shows how full the context is, and what the chat has cost.
import type * as wire from "../src/wire.generated";

const compactNumber = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const fullNumber = (count: number) => count.toLocaleString("en");

function formatCost(dollars: number): string {
  const roundsToZero = dollars > 0 && dollars < 0.005;
  return roundsToZero ? "< $0.01" : `$${dollars.toFixed(2)}`;
}

function summary({ context_tokens, context_limit, cached_tokens, total }: wire.Meter): string {
  let used = compactNumber.format(context_tokens);
  if (context_limit) used += ` of ${compactNumber.format(context_limit)}`;
  const parts = [`${used} tokens`];
  if (cached_tokens > 0) parts.push(`${compactNumber.format(cached_tokens)} cached`);
  if (total.cost !== null) parts.push(formatCost(total.cost));
  return parts.join(" · ");
}

function tooltip({ context_tokens, cached_tokens, total }: wire.Meter): string {
  return [
    `The context holds ${fullNumber(context_tokens)} tokens. Use /compact to make room.`,
    `In the last request, ${fullNumber(cached_tokens)} tokens came from the cache.`,
    `This chat has used ${fullNumber(total.input_tokens)} input tokens ` +
      `(${fullNumber(total.cached_tokens)} cached) and ${fullNumber(total.output_tokens)} output tokens.`,
  ].join("\n");
}

export function Meter(meter: wire.Meter) {
  const limit = meter.context_limit ?? 0;
  return (
    <div class="meter muted" title={tooltip(meter)}>
      {limit > 0 && <progress aria-label="Context used" value={meter.context_tokens} max={limit} />}
      <span>{summary(meter)}</span>
    </div>
  );
}
