// Fetches the completions that only the backend knows: files, symbols and models.
import * as path from "node:path";
import type { Completion } from "../shared/state";
import type { Chat } from "./chat";

const MODEL_CACHE_MS = 60_000;
const MAX_MODELS = 8;
/** A file of such a name is mentioned as `@./name`, since `@name` means something else. */
const RESERVED_MENTIONS = ["problems", "terminal"];

let latestWord = "";
let cachedModels: { names: Promise<string[]>; fetchedAt: number } | undefined;

function mention(text: string): string {
  return /\s/.test(text) ? `@"${text}" ` : `@${text} `;
}

async function completeSymbol({ backend, folder }: Chat, query: string): Promise<Completion[]> {
  if (!query) return [];
  const { symbols } = await backend.request("creor/findSymbols", { folder, query });
  return symbols.map((symbol) => ({
    label: symbol.label,
    detail: `${symbol.path}:${symbol.line}`,
    insert: mention(symbol.mention),
  }));
}

function pathCompletion(name: string): Completion {
  const baseName = path.posix.basename(name);
  const parent = path.posix.dirname(name);
  return {
    label: name.endsWith("/") ? `${baseName}/` : baseName,
    detail: parent === "." ? "" : parent,
    insert: mention(RESERVED_MENTIONS.includes(name) ? `./${name}` : name),
  };
}

async function completePath({ backend, folder }: Chat, query: string): Promise<Completion[]> {
  const { paths } = await backend.request("creor/findFiles", { folder, query, folders: true });
  return paths.map(pathCompletion);
}

async function completeModel({ backend, folder }: Chat, query: string): Promise<Completion[]> {
  if (!cachedModels || Date.now() - cachedModels.fetchedAt > MODEL_CACHE_MS) {
    const names = backend.request("creor/models", { folder }).then(({ models }) => models);
    cachedModels = { names, fetchedAt: Date.now() };
  }
  const names = await cachedModels.names;
  const matching = names.filter((name) => name.toLowerCase().includes(query.toLowerCase()));
  return matching.slice(0, MAX_MODELS).map((name) => ({ label: name, detail: "", insert: name }));
}

function completionsFor(chat: Chat, word: string): Promise<Completion[]> {
  if (word.startsWith("@#")) return completeSymbol(chat, word.slice(2));
  if (word.startsWith("@")) return completePath(chat, word.slice(1));
  return completeModel(chat, word);
}

/** Shows the completions for a word, unless the user has typed on in the meantime. */
export async function complete(chat: Chat, word: string): Promise<void> {
  latestWord = word;
  await chat.connect();
  const options = await completionsFor(chat, word);
  if (word === latestWord) chat.set({ completions: { word, options } });
}
