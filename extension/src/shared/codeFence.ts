/** Returns a Markdown code block whose fence is longer than any in the code. */
export function codeFence(code: string, language = ""): string {
  const runs = code.match(/`+/g) ?? [];
  const fence = "`".repeat(runs.reduce((longest, run) => Math.max(longest, run.length), 2) + 1);
  return `${fence}${language}\n${code.trimEnd()}\n${fence}`;
}
