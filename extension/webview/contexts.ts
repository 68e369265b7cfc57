// Holds the state that reaches a tile directly, so that its turn need not be drawn again.
import { createContext } from "preact";
import { NO_JOBS } from "../src/shared/jobs";
import type { PanelState } from "../src/shared/state";

export const JobsContext = createContext(NO_JOBS);

/** This is the command that the turn's waiting card shows, if there is one. */
export const CommandOnCard = createContext<string | null>(null);

/** This maps the text of a plan to the version that the user has made of it. */
export const EditedPlans = createContext<Record<string, string>>({});

/** This is what the rewind that the user is considering would do. */
export const RewindPreview = createContext<PanelState["rewindPreview"]>(undefined);
