// Generated from backend/creor/lsp/wire.py by `npm run generate`.

export interface Wire {
  requests: {
    "creor/configure": {
      params: ConfigureParams;
      result: ModelStatus;
    };
    "creor/history": {
      params: SessionParams;
      result: SessionHistory;
    };
    "creor/settings": {
      params: SettingsParams;
      result: SessionSettings;
    };
    "creor/grants": {
      params: GrantsParams;
      result: Grants;
    };
    "creor/findFiles": {
      params: FindFilesParams;
      result: FoundFiles;
    };
    "creor/close": {
      params: SessionParams;
      result: Done;
    };
    "creor/answer": {
      params: AnswerParams;
      result: Done;
    };
    "creor/decide": {
      params: DecideParams;
      result: Done;
    };
    "creor/proposal": {
      params: ProposalParams;
      result: Texts;
    };
    "creor/amend": {
      params: AmendParams;
      result: Done;
    };
    "creor/changes": {
      params: TurnParams;
      result: TurnChanges;
    };
    "creor/changedFile": {
      params: TurnFileParams;
      result: Texts;
    };
    "creor/keep": {
      params: KeepParams;
      result: TurnChanges;
    };
    "creor/takeBack": {
      params: TurnFileParams;
      result: TurnChanges;
    };
    "creor/replay": {
      params: ReplayParams;
      result: UndoReport;
    };
    "creor/rewind": {
      params: RewindParams;
      result: UndoReport;
    };
  };
  notifications: {
    "creor/event": EventParams;
    "creor/approval": ApprovalParams;
    "creor/approvalEnd": ApprovalId;
  };
}
export interface ConfigureParams {
  model?: string | null;
  keys?: {
    [k: string]: string;
  };
  base_urls?: {
    [k: string]: string;
  };
}
export interface ModelStatus {
  model: string | null;
  problem: Failure | null;
  providers: ProviderInfo[];
}
/**
 * `fix` tells a front end which next step to offer.
 */
export interface Failure {
  message: string;
  fix: "model" | "config" | "retry";
  bad_setup: boolean;
}
export interface ProviderInfo {
  id: string;
  label: string;
  needs_key: boolean;
  default_model: string | null;
}
export interface SessionParams {
  session_id: string;
}
export interface SessionHistory {
  events: (
    | SessionStart
    | TurnStart
    | TextDelta
    | Message
    | Retry
    | ToolStart
    | ToolOutput
    | ToolEnd
    | Notice
    | Diagnostics
    | SettingsChange
    | TurnEnd
  )[];
  changes: TurnChanges[];
}
export interface SessionStart {
  type: "session";
  id: string;
}
export interface TurnStart {
  type: "turn_start";
  turn: string;
  prompt: string;
  attached: string;
}
export interface TextDelta {
  type: "text_delta";
  text: string;
}
/**
 * The whole text of one reply. It replaces the deltas before it.
 */
export interface Message {
  type: "message";
  text: string;
}
/**
 * The request failed and will be sent again. It voids the deltas before it.
 */
export interface Retry {
  type: "retry";
  cause: string;
  seconds: number;
}
export interface ToolStart {
  type: "tool_start";
  call_id: string;
  tool: string;
  arguments: {
    [k: string]: unknown;
  };
  title: string;
  target: string;
}
export interface ToolOutput {
  type: "tool_output";
  call_id: string;
  text: string;
}
export interface ToolEnd {
  type: "tool_end";
  call_id: string;
  tool: string;
  status: "ok" | "error" | "denied";
  summary: string;
  output: string;
  target: string | null;
  exit_code: number | null;
  files: FileDiff[];
  left_out: string[];
}
export interface FileDiff {
  path: string;
  kind: "modify" | "create" | "delete" | "move";
  moved_from: string | null;
  added: number;
  removed: number;
  hunks: Hunk[];
  note: string;
}
/**
 * Lines count from 1 and come without their endings.
 */
export interface Hunk {
  id: string;
  old_start: number;
  new_start: number;
  above: string[];
  removed: string[];
  added: string[];
  below: string[];
  lines_cut: number;
}
export interface Notice {
  type: "notice";
  level: "info" | "warning";
  text: string;
}
/**
 * What the changes since the last request have brought, unless they are known to be clean.
 */
export interface Diagnostics {
  type: "diagnostics";
  target: string;
  check: Check;
}
export interface Check {
  state: "checking" | "problems" | "clean" | "unchecked";
  summary: string;
  problems: Problem[];
  count: number;
  fixed: number;
  unchecked: string[];
}
/**
 * Lines and columns count from 1, in characters.
 */
export interface Problem {
  path: string;
  line: number;
  column: number;
  severity: "error" | "warning" | "information" | "hint";
  message: string;
  source_line: string;
}
/**
 * The session's mode, policy or sandbox from here on.
 */
export interface SettingsChange {
  type: "settings";
  settings: Settings;
}
export interface Settings {
  mode: "agent" | "plan" | "ask";
  policy: "read-only" | "smart" | "accept-edits" | "full-access" | "high" | "bypass";
  sandbox: ("read-only" | "workspace-write" | "danger-full-access") | null;
}
export interface TurnEnd {
  type: "turn_end";
  reason: "done" | "cancelled" | "error" | "max_turns" | "stopped";
  usage: Usage;
  error: Failure | null;
}
export interface Usage {
  input_tokens: number;
  output_tokens: number;
  cached_tokens: number;
}
/**
 * What a turn changed, as the files stand now, less the hunks that the user has kept.
 */
export interface TurnChanges {
  turn: string;
  undone: boolean;
  files: FileDiff[];
  file_count: number;
}
/**
 * With no session, a new one is made. With no settings, none change.
 */
export interface SettingsParams {
  session_id?: string | null;
  settings?: Settings1 | null;
}
export interface Settings1 {
  mode?: "agent" | "plan" | "ask";
  policy?: "read-only" | "smart" | "accept-edits" | "full-access" | "high" | "bypass";
  sandbox?: ("read-only" | "workspace-write" | "danger-full-access") | null;
}
export interface SessionSettings {
  session_id: string;
  settings: Settings;
  sandbox: "read-only" | "workspace-write" | "danger-full-access";
  sandbox_problem: string | null;
  meanings: {
    [k: string]: {
      [k: string]: string;
    };
  };
}
export interface GrantsParams {
  session_id?: string | null;
  revoke?: string[];
}
export interface Grants {
  grants: ListedGrant[];
}
export interface ListedGrant {
  id: string;
  scope: "session" | "project";
  tool: string;
  text: string;
}
export interface FindFilesParams {
  query: string;
}
export interface FoundFiles {
  paths: string[];
}
export interface Done {
  [k: string]: unknown;
}
export interface AnswerParams {
  approval_id: string;
  decision: Decision;
}
export interface Decision {
  choice: "allow" | "always" | "preview" | "deny";
  scope?: "session" | "project";
  feedback?: string;
  command?: string | null;
  save?: boolean;
  network?: boolean;
  send_problems?: boolean;
}
/**
 * One hunk; with no hunk, one file; with no file, all.
 */
export interface DecideParams {
  approval_id: string;
  accept: boolean;
  path?: string | null;
  hunk_id?: string | null;
}
export interface ProposalParams {
  approval_id: string;
  path: string;
}
export interface Texts {
  left: string;
  right: string;
}
export interface AmendParams {
  approval_id: string;
  path: string;
  text: string;
}
export interface TurnParams {
  turn: string;
}
export interface TurnFileParams {
  turn: string;
  path: string;
  hunk_id?: string | null;
}
export interface KeepParams {
  turn: string;
  path?: string | null;
  hunk_id?: string | null;
}
export interface ReplayParams {
  turn: string;
  undo: boolean;
  skip_conflicts?: boolean;
}
/**
 * With `done` false nothing was changed, and `conflicts` says why.
 */
export interface UndoReport {
  done: boolean;
  turns: string[];
  files: string[];
  conflicts: Conflict[];
  left_out: string[];
  message: string;
}
export interface Conflict {
  path: string;
  reason: string;
  hunks: Hunk[];
}
export interface RewindParams {
  turn: string;
  session_id: string;
  files: boolean;
  conversation: boolean;
  skip_conflicts?: boolean;
}
export interface EventParams {
  session_id: string;
  event:
    | SessionStart
    | TurnStart
    | TextDelta
    | Message
    | Retry
    | ToolStart
    | ToolOutput
    | ToolEnd
    | Notice
    | Diagnostics
    | SettingsChange
    | TurnEnd;
}
/**
 * Sent again, with what is still undecided, whenever a review moves on.
 */
export interface ApprovalParams {
  session_id: string;
  approval: Approval;
  decisions: number;
}
export interface Approval {
  id: string;
  kind: "edit" | "command" | "blocked" | "read" | "tool" | "secret" | "repeat" | "trust";
  title: string;
  reason: string;
  detail: string;
  always: string | null;
  remembers: string[];
  command: string | null;
  sandbox: string;
  unsandboxed: boolean;
  network: "no" | "offered" | "wanted";
  can_preview: boolean;
  unsaved: string[];
  can_save: boolean;
  files: FileDiff[];
  check: Check | null;
}
export interface ApprovalId {
  approval_id: string;
}
