// Packs what identifies a virtual file into the path and the query of its URI.
import { randomUUID } from "node:crypto";

/** VS Code restores tabs after a reload. This part of a URI tells those from the new ones. */
const WINDOW_ID = randomUUID();

export interface Address {
  /** This is the ID of the approval or the turn that the file belongs to. */
  owner: string;
  /** This is the backend's name for the file. */
  name: string;
  isFromThisWindow: boolean;
}

/** The path gives the tab its title and language. Only the query is read back. */
export function encodeAddress(owner: string, name: string): { path: string; query: string } {
  return {
    path: `/${name.replace(/^\/+/, "")}`,
    query: JSON.stringify([owner, name, WINDOW_ID]),
  };
}

export function decodeAddress(query: string): Address {
  const [owner, name, windowId] = JSON.parse(query) as [string, string, string?];
  return { owner, name, isFromThisWindow: windowId === WINDOW_ID };
}
