// Lets Up and Down in the composer go through the earlier prompts, as they do in a shell.

const MAX_REMEMBERED = 100;

export class PromptRecall {
  private sent: string[] = [];

  remember(prompt: string): void {
    this.sent = [...this.sent, prompt].slice(-MAX_REMEMBERED);
  }

  /**
   * Returns the text that takes the place of `text`, or undefined if the key should move the cursor.
   * The prompts of this chat come first. The user's own typing is never replaced.
   */
  step(direction: "older" | "newer", text: string, chatPrompts: string[]): string | undefined {
    const lastSent = this.sent.slice(-1).filter((prompt) => prompt.startsWith("/"));
    const newestFirst = [...new Set([...this.sent, ...chatPrompts, ...lastSent].toReversed())];
    const index = newestFirst.indexOf(text);
    if (text && index < 0) return undefined;
    if (direction === "older") return newestFirst[index + 1];
    return text ? (newestFirst[index - 1] ?? "") : undefined;
  }
}
