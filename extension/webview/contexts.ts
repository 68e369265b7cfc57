// Holds the state that reaches a tile directly, so that its turn need not be drawn again.
import { createContext } from "preact";
import { NO_JOBS } from "../src/shared/jobs";

export const JobsContext = createContext(NO_JOBS);

/** This is the command that the turn's waiting card shows, if there is one. */
export const CommandOnCard = createContext<string | null>(null);
