// Builds the backend's messages for the tests, with defaults for whatever a test does not care about.
import type * as wire from "../src/wire.generated";

const NO_USAGE: wire.Usage = {
  input_tokens: 0,
  output_tokens: 0,
  cached_tokens: 0,
  cache_write_tokens: 0,
  cost: null,
};

export const TURN_END: wire.TurnEnd = {
  type: "turn_end",
  reason: "done",
  usage: NO_USAGE,
  error: null,
  interrupted: false,
};
export const METER: wire.Meter = {
  type: "usage",
  context_tokens: 10,
  context_limit: 100,
  cached_tokens: 0,
  total: NO_USAGE,
};

export function turnStart(turn: string): wire.TurnStart {
  return { type: "turn_start", turn, prompt: `Prompt of ${turn}`, attached: "", images: [] };
}

export function toolStart(callId: string): wire.ToolStart {
  return {
    type: "tool_start",
    call_id: callId,
    tool: "bash",
    arguments: {},
    title: "Run",
    target: "ls",
    document: "",
  };
}

export function toolEnd(callId: string): wire.ToolEnd {
  return {
    type: "tool_end",
    call_id: callId,
    tool: "bash",
    status: "ok",
    summary: "",
    output: "",
    target: null,
    exit_code: 0,
    job_id: null,
    files: [],
    left_out: [],
    images: [],
  };
}

export function job(fields: Partial<wire.JobInfo> = {}): wire.JobInfo {
  return {
    id: "command-1",
    kind: "command",
    title: "npm run dev",
    status: "running",
    depends_on: [],
    urls: [],
    output: "",
    exit_code: null,
    ending: "",
    ...fields,
  };
}

export function turnChanges(turn: string): wire.TurnChanges {
  return {
    turn,
    undone: false,
    files: [],
    kept_files: [],
    accepted: {},
    changed_since: [],
    file_count: 1,
    restored_count: 0,
    taken_back: [],
    notes: [],
  };
}

export function history(fields: Partial<wire.SessionHistory>): wire.SessionHistory {
  return {
    events: [],
    changes: [],
    earlier: 0,
    meter: null,
    board: [],
    job_logs: {},
    draft: null,
    ...fields,
  };
}

export function approval(fields: Partial<wire.Approval>): wire.Approval {
  return {
    id: "approval",
    kind: "command",
    title: "",
    reason: "",
    detail: "",
    always: null,
    remembers: [],
    command: null,
    sandbox: "",
    unsandboxed: false,
    network: "no",
    can_preview: false,
    can_allow_sandboxed: false,
    unsaved: [],
    unsaved_edits: [],
    can_save: false,
    files: [],
    review: [],
    check: null,
    draft: null,
    questions: [],
    options: [],
    ...fields,
  };
}

export interface HunkSketch {
  id: string;
  /** The hunk starts at this line of the right side. Lines count from 1. */
  start?: number;
  length?: number;
  state?: "accepted" | "rejected" | "conflict";
}

export function reviewedFile(path: string, ...sketches: HunkSketch[]): wire.ReviewedFile {
  const file: wire.ReviewedFile = {
    diff: { path, kind: "modify", moved_from: null, added: 0, removed: 0, hunks: [], note: "" },
    decisions: {},
    lengths: {},
    conflicts: [],
    conflict_reason: "",
  };
  for (const { id, start = 1, length = 1, state } of sketches) {
    const lines = { above: [], removed: [], added: [], below: [], lines_cut: 0, added_cut: 0 };
    file.diff.hunks.push({ id, old_start: start, new_start: start, ...lines });
    file.lengths[id] = length;
    if (state === "conflict") file.conflicts.push(id);
    else if (state) file.decisions[id] = state;
  }
  return file;
}
