// Works out which word is being typed in the composer, and what the panel itself can suggest for it.
import type { PanelCommand } from "../src/shared/messages";
import type { Completion } from "../src/shared/state";
import type { SlashCommand } from "../src/wire.generated";

const MENTION = /(?<=^|\s)@[^\s@"]{0,200}$/;
const COMMAND_NAME = /^\/[\w:.-]*$/;
const COMMAND_ARGUMENT = /^\/(\w+) (\S{0,200})$/;
const EDITOR_MENTIONS: Completion[] = [
  { label: "#", detail: "A function, class or other symbol", insert: "@#" },
  { label: "problems", detail: "The editor's errors and warnings", insert: "@problems " },
  { label: "terminal", detail: "The last commands and their output", insert: "@terminal " },
];

/** The panel handles these slash commands itself, if they have no argument. */
export const PANEL_COMMANDS = new Map<string, { command: PanelCommand; description: string }>([
  ["/model", { command: "chooseModel", description: "Choose the model" }],
  ["/effort", { command: "chooseEffort", description: "Choose how long the model thinks" }],
  ["/new", { command: "newChat", description: "Start a new chat" }],
  ["/clear", { command: "newChat", description: "Start a new chat" }],
  ["/fork", { command: "forkChat", description: "Go on in a copy of this chat" }],
  ["/changes", { command: "showChanges", description: "List the files that this chat has changed" }],
  ["/settings", { command: "showSettings", description: "Show the rules, MCP servers and skills" }],
  ["/help", { command: "showHelp", description: "List the commands and the keys" }],
  ["/history", { command: "showHistory", description: "Find an earlier chat" }],
  ["/memory", { command: "showMemory", description: "Show the notes that the agent keeps" }],
  ["/schedules", { command: "showSchedules", description: "Show the prompts that run at set times" }],
  ["/export", { command: "exportChat", description: "Open this chat as Markdown" }],
]);

export interface TypedWord {
  word: string;
  suggestions: Completion[];
  /** This is true if the backend has more completions for the word. */
  needsBackend: boolean;
}

function startingWith(word: string, candidates: Completion[]): Completion[] {
  return candidates.filter(({ insert }) => insert !== word && insert.startsWith(word.toLowerCase()));
}

function typedMention(word: string): TypedWord {
  // A single letter more likely begins the name of a file, so the editor's mentions step aside.
  const suggestions = word.length === 2 ? [] : startingWith(word, EDITOR_MENTIONS);
  return { word, suggestions, needsBackend: true };
}

/** Maps every slash command that works in the panel to its description. */
export function describeCommands(commands: SlashCommand[]): Map<string, string> {
  const descriptions = new Map(commands.map(({ name, description }) => [`/${name}`, description]));
  for (const [name, { description }] of PANEL_COMMANDS) descriptions.set(name, description);
  return descriptions;
}

/**
 * Returns the index of the option that Enter takes unless the user picks another, or -1 for none.
 * A word such as `@cache` may be no mention at all, so a file that only has its letters is not taken.
 */
export function defaultOption(word: string, options: Completion[]): number {
  const exactIndex = options.findIndex(({ insert }) => insert.trim() === word);
  if (exactIndex >= 0) return exactIndex;
  const isPath = word.startsWith("@") && !word.startsWith("@#");
  if (!isPath) return 0;
  const typed = `/${word.slice(1).toLowerCase()}`;
  return options.findIndex(({ insert }) => insert.toLowerCase().replace(/^@"?/, "/").includes(typed));
}

function typedCommand(word: string, commands: SlashCommand[]): TypedWord {
  const candidates = [...describeCommands(commands)].map(([label, detail]) => ({
    label,
    detail,
    insert: `${label} `,
  }));
  return { word, suggestions: startingWith(word, candidates), needsBackend: false };
}

function typedArgument(word: string, commandName: string, commands: SlashCommand[]): TypedWord {
  const choices = commands.find(({ name }) => name === commandName)?.choices ?? {};
  const candidates = Object.entries(choices).map(([label, detail]) => ({ label, detail, insert: label }));
  return { word, suggestions: startingWith(word, candidates), needsBackend: commandName === "model" };
}

/** Returns the word before the cursor, if it is an @-mention, a slash command or its argument. */
export function typedWord(beforeCursor: string, commands: SlashCommand[]): TypedWord | undefined {
  const mention = MENTION.exec(beforeCursor);
  if (mention) return typedMention(mention[0]);
  if (COMMAND_NAME.test(beforeCursor)) return typedCommand(beforeCursor, commands);
  const withArgument = COMMAND_ARGUMENT.exec(beforeCursor);
  if (!withArgument) return undefined;
  const [, commandName = "", argument = ""] = withArgument;
  return typedArgument(argument, commandName, commands);
}
