// Generated from backend/creor/lsp/rpc/wire.py by `npm run generate`.

export interface Wire {
  chat: ChatArguments;
  requests: {
    "creor/configure": {
      params: ConfigureParams;
      result: ModelStatus;
    };
    "creor/testModel": {
      params: TestModelParams;
      result: ModelStatus;
    };
    "creor/models": {
      params: InFolder;
      result: Models;
    };
    "creor/sessions": {
      params: SessionsParams;
      result: SessionList;
    };
    "creor/history": {
      params: HistoryParams;
      result: SessionHistory;
    };
    "creor/rename": {
      params: RenameParams;
      result: Done;
    };
    "creor/delete": {
      params: SessionParams;
      result: Done;
    };
    "creor/fork": {
      params: ForkParams;
      result: SessionParams;
    };
    "creor/withdraw": {
      params: WithdrawParams;
      result: Done;
    };
    "creor/export": {
      params: SessionParams;
      result: Exported;
    };
    "creor/settings": {
      params: SettingsParams;
      result: SessionSettings;
    };
    "creor/grants": {
      params: GrantsParams;
      result: Grants;
    };
    "creor/overview": {
      params: OverviewParams;
      result: Overview;
    };
    "creor/trust": {
      params: TrustParams;
      result: Done;
    };
    "creor/addServer": {
      params: AddServerParams;
      result: Done;
    };
    "creor/restartServer": {
      params: ServerParams;
      result: Done;
    };
    "creor/entries": {
      params: EntriesParams;
      result: Entries;
    };
    "creor/findFiles": {
      params: FindFilesParams;
      result: FoundFiles;
    };
    "creor/findSymbols": {
      params: FindFilesParams;
      result: FoundSymbols;
    };
    "creor/resolvePaths": {
      params: ResolvePathsParams;
      result: ResolvedPaths;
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
    "creor/undecide": {
      params: UndecideParams;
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
    "creor/putBack": {
      params: PutBackParams;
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
    "creor/previewRewind": {
      params: RewindPreviewParams;
      result: RewindPreview;
    };
    "creor/unrewind": {
      params: UnrewindParams;
      result: UndoReport;
    };
    "creor/chatChanges": {
      params: SessionParams;
      result: ChatChanges;
    };
    "creor/chatFile": {
      params: ChatFileParams;
      result: Texts;
    };
  };
  clientRequests: {
    "creor/editorModels": {
      params: Done;
      result: EditorModelList;
    };
    "creor/modelRequest": {
      params: ModelRequestParams;
      result: EditorReply;
    };
  };
  notifications: {
    "creor/event": EventParams;
    "creor/approval": ApprovalParams;
    "creor/approvalEnd": ApprovalId;
    "creor/configChanged": InFolder1;
  };
}
export interface ChatArguments {
  folder?: string | null;
  sessionId?: string | null;
  prompt: string;
  uri?: string | null;
  range?: Range | null;
  images?: string[];
  /**
   * @maxItems 100
   */
  files?: string[];
  /**
   * @maxItems 50
   */
  texts?: AttachedText[];
  inPlace?: boolean;
  resends?: string | null;
  problems?: {
    [k: string]: EditorProblem[];
  } | null;
  terminal?: string | null;
}
export interface Range {
  start: Position;
  end: Position;
}
export interface Position {
  line: number;
  character: number;
}
/**
 * Text that is in no file of the workspace, such as a selection in an untitled document.
 */
export interface AttachedText {
  name: string;
  text: string;
}
export interface EditorProblem {
  range: Range;
  message: string;
  severity?: number | null;
}
export interface ConfigureParams {
  folder?: string | null;
  model?: string | null;
  keys?: {
    [k: string]: string;
  };
  base_urls?: {
    [k: string]: string;
  };
  effort?: ("low" | "medium" | "high") | null;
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
  fix: "model" | "config" | "retry" | "prompt";
  bad_setup: boolean;
}
export interface ProviderInfo {
  id: string;
  label: string;
  needs_key: boolean;
  default_model: string | null;
}
export interface TestModelParams {
  folder?: string | null;
  model?: string | null;
  keys?: {
    [k: string]: string;
  };
  base_urls?: {
    [k: string]: string;
  };
  effort?: ("low" | "medium" | "high") | null;
  sends_request?: boolean;
}
export interface InFolder {
  folder?: string | null;
}
export interface Models {
  models: string[];
}
export interface SessionsParams {
  folder?: string | null;
  query?: string;
  limit?: number;
}
export interface SessionList {
  sessions: SessionSummary[];
}
export interface SessionSummary {
  id: string;
  title: string;
  updated: string;
  match: string;
  interrupted: boolean;
}
export interface HistoryParams {
  session_id: string;
  limit?: number | null;
  before?: number | null;
}
export interface SessionHistory {
  events: (
    | SessionStart
    | TurnStart
    | Steer
    | SteerWithdrawn
    | Heard
    | Activity
    | ReasoningDelta
    | Reasoning
    | TextDelta
    | Message
    | Retry
    | ToolProgress
    | ToolStart
    | ToolOutput
    | JobOutput
    | ToolEnd
    | Notice
    | Diagnostics
    | SettingsChange
    | Notification
    | Nested
    | Todos
    | Goal
    | JobList
    | Worktree
    | Meter
    | Compacted
    | TurnEnd
  )[];
  changes: TurnChanges[];
  earlier: number;
  meter: Meter | null;
  board: (Todos | Goal | JobList | Worktree)[];
  job_logs: {
    [k: string]: string;
  };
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
  images: Image[];
}
export interface Image {
  media_type: string;
  base64: string;
}
/**
 * A message that the user sent during the turn. The model gets it at the next `heard`.
 */
export interface Steer {
  type: "steer";
  id: string;
  text: string;
  attached: string;
  images: Image[];
}
/**
 * The user took a queued message back before the model got it.
 */
export interface SteerWithdrawn {
  type: "steer_withdrawn";
  id: string;
}
/**
 * Sent when the model receives the queued messages and their attachments.
 */
export interface Heard {
  type: "heard";
  mentions: string[];
}
/**
 * Says what the turn is waiting for. It holds until the next event.
 */
export interface Activity {
  type: "activity";
  text: string;
}
export interface ReasoningDelta {
  type: "reasoning_delta";
  text: string;
}
/**
 * What the model shows of its thinking. It replaces the reasoning deltas before it.
 */
export interface Reasoning {
  type: "reasoning";
  text: string;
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
/**
 * Shows a call that the model is still writing. It holds until the reply's next event.
 */
export interface ToolProgress {
  type: "tool_progress";
  tool: string;
  target: string;
  text: string;
  line_count: number;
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
  document: string;
}
export interface ToolOutput {
  type: "tool_output";
  call_id: string;
  text: string;
}
/**
 * What a background command has printed since the last such event, in a turn or not.
 */
export interface JobOutput {
  type: "job_output";
  job_id: string;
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
  job_id: string | null;
  files: FileDiff[];
  left_out: string[];
  images: Image[];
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
  added_cut: number;
}
export interface Notice {
  type: "notice";
  level: "info" | "warning";
  text: string;
  fix: "trust" | null;
}
/**
 * The problems that the latest changes brought. Changes known to be clean send none.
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
  skipped_linters: string[];
  installers: Installer[];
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
 * A command that installs a missing server. It needs no root, and leaves the project alone.
 */
export interface Installer {
  server: string;
  command: string;
}
/**
 * The session's mode, policy or sandbox from here on.
 */
export interface SettingsChange {
  type: "settings";
  settings: Settings;
}
export interface Settings {
  mode: "agent" | "plan" | "ask" | "spec";
  policy: "read-only" | "smart" | "accept-edits" | "full-access" | "high" | "bypass";
  sandbox: ("read-only" | "workspace-write" | "danger-full-access") | null;
  model: string | null;
  effort: ("low" | "medium" | "high") | null;
  spec_model: string | null;
}
/**
 * A message for a user who may not be looking at the chat.
 */
export interface Notification {
  type: "notification";
  text: string;
  file: string | null;
  url: string | null;
}
/**
 * An event of a child agent, or of a batch's member, under the call that began it.
 */
export interface Nested {
  type: "nested";
  call_id: string;
  event:
    | SessionStart
    | TurnStart
    | Steer
    | SteerWithdrawn
    | Heard
    | Activity
    | ReasoningDelta
    | Reasoning
    | TextDelta
    | Message
    | Retry
    | ToolProgress
    | ToolStart
    | ToolOutput
    | JobOutput
    | ToolEnd
    | Notice
    | Diagnostics
    | SettingsChange
    | Notification
    | Nested
    | Todos
    | Goal
    | JobList
    | Worktree
    | Meter
    | Compacted
    | TurnEnd;
}
export interface Todos {
  type: "todos";
  todos: Todo[];
}
export interface Todo {
  id: string;
  content: string;
  status: "pending" | "in_progress" | "completed" | "cancelled";
  priority: "high" | "medium" | "low";
}
export interface Goal {
  type: "goal";
  text: string;
  status: "active" | "paused" | "complete" | "blocked" | "cleared";
  budget: number;
  used: number;
  outcome: string;
}
export interface JobList {
  type: "jobs";
  jobs: JobInfo[];
}
export interface JobInfo {
  id: string;
  kind: "command" | "agent" | "task";
  title: string;
  status: "pending" | "running" | "completed" | "failed" | "stopped";
  depends_on: string[];
  urls: string[];
  output: string;
  exit_code: number | null;
  ending: string;
}
/**
 * The worktree in which the session works. An empty name means the workspace itself.
 */
export interface Worktree {
  type: "worktree";
  name: string;
  root: string;
}
/**
 * How full the context is, and what the session has cost.
 */
export interface Meter {
  type: "usage";
  context_tokens: number;
  context_limit: number | null;
  cached_tokens: number;
  total: Usage;
}
export interface Usage {
  input_tokens: number;
  output_tokens: number;
  cached_tokens: number;
  cache_write_tokens: number;
  cost: number | null;
}
/**
 * From here on the model has this summary in place of the earlier steps.
 */
export interface Compacted {
  type: "compaction";
  summary: string;
  tokens_before: number;
}
export interface TurnEnd {
  type: "turn_end";
  reason: "done" | "cancelled" | "error" | "max_turns" | "stopped";
  usage: Usage;
  error: Failure | null;
  interrupted: boolean;
}
/**
 * What a turn changed, as the files stand now, less the hunks that the user has kept.
 */
export interface TurnChanges {
  turn: string;
  undone: boolean;
  files: FileDiff[];
  kept_files: FileDiff[];
  accepted: {
    [k: string]: string[];
  };
  changed_since: string[];
  file_count: number;
  restored_count: number;
  taken_back: TakenBack[];
  notes: string[];
}
/**
 * A file or hunk that the user has undone by itself, and can redo.
 */
export interface TakenBack {
  id: string;
  path: string;
}
export interface RenameParams {
  session_id: string;
  title: string;
}
export interface Done {
  [k: string]: unknown;
}
export interface SessionParams {
  session_id: string;
}
export interface ForkParams {
  session_id: string;
  before_turn?: string | null;
}
export interface WithdrawParams {
  session_id: string;
  id: string;
}
export interface Exported {
  markdown: string;
}
/**
 * With no session, a new one is made. With no settings, none change.
 */
export interface SettingsParams {
  folder?: string | null;
  session_id?: string | null;
  settings?: Settings1 | null;
}
export interface Settings1 {
  mode?: "agent" | "plan" | "ask" | "spec";
  policy?: "read-only" | "smart" | "accept-edits" | "full-access" | "high" | "bypass";
  sandbox?: ("read-only" | "workspace-write" | "danger-full-access") | null;
  model?: string | null;
  effort?: ("low" | "medium" | "high") | null;
  spec_model?: string | null;
}
export interface SessionSettings {
  session_id: string;
  folder: string;
  settings: Settings;
  sandbox: "read-only" | "workspace-write" | "danger-full-access";
  sandbox_problem: string | null;
  model: string | null;
  config_problem: string | null;
  effort: ("low" | "medium" | "high") | null;
  meanings: {
    [k: string]: {
      [k: string]: string;
    };
  };
  commands: SlashCommand[];
}
/**
 * A command as a front end lists it.
 */
export interface SlashCommand {
  name: string;
  description: string;
  choices: {
    [k: string]: string;
  };
  starts_turn: boolean;
}
export interface GrantsParams {
  folder?: string | null;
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
export interface OverviewParams {
  folder?: string | null;
  session_id?: string | null;
}
/**
 * What a settings page shows.
 */
export interface Overview {
  user_file: ListedConfigFile;
  project_file: ListedConfigFile;
  problem: string | null;
  trust: TrustState;
  grants: ListedGrant[];
  servers: ListedServer[];
  skills: ListedSkill[];
}
export interface ListedConfigFile {
  uri: string;
  exists: boolean;
  rules: ListedRule[];
}
export interface ListedRule {
  verdict: "allow" | "ask" | "deny";
  scope: string;
}
export interface TrustState {
  is_trusted: boolean;
  description: string;
  digest: string;
}
export interface ListedServer {
  name: string;
  state: string;
  detail: string;
  can_restart: boolean;
}
export interface ListedSkill {
  name: string;
  description: string;
  uri: string | null;
}
export interface TrustParams {
  folder?: string | null;
  session_id?: string | null;
  digest: string | null;
}
export interface AddServerParams {
  folder?: string | null;
  name: string;
  address: string;
}
export interface ServerParams {
  folder?: string | null;
  name: string;
}
export interface EntriesParams {
  folder?: string | null;
  kind: "memory" | "schedules";
  remove?: string | null;
}
export interface Entries {
  entries: Entry[];
}
/**
 * A note or a schedule, as a front end lists it.
 */
export interface Entry {
  id: string;
  text: string;
  detail: string;
}
export interface FindFilesParams {
  folder?: string | null;
  query: string;
  folders?: boolean;
}
export interface FoundFiles {
  paths: string[];
}
export interface FoundSymbols {
  symbols: FoundSymbol[];
}
export interface FoundSymbol {
  path: string;
  name: string;
  line: number;
  label: string;
  mention: string;
}
export interface ResolvePathsParams {
  folder?: string | null;
  /**
   * @maxItems 500
   */
  names: string[];
}
export interface ResolvedPaths {
  paths: {
    [k: string]: string[];
  };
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
  all_sandboxed?: boolean;
  send_problems?: boolean;
  keep_accepted?: boolean;
  set_aside?: boolean;
  plan?: string | null;
  answers?: string[][];
  value?: string;
}
/**
 * One hunk; with no hunk, one file; with no file, all.
 *
 * Accepting a file or all never takes a hunk that was rejected. Rejecting one also takes back
 * the hunks that were accepted, unless `keep_accepted` is set.
 */
export interface DecideParams {
  approval_id: string;
  accept: boolean;
  path?: string | null;
  hunk_id?: string | null;
  keep_accepted?: boolean;
}
/**
 * Takes back the decision on one hunk; with no hunk, on one file; with no file, on all.
 */
export interface UndecideParams {
  approval_id: string;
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
export interface PutBackParams {
  turn: string;
  id: string;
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
  renames: Rename[];
  conflicts: Conflict[];
  left_out: string[];
  notes: string[];
  message: string;
}
export interface Rename {
  old: string;
  new: string;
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
export interface RewindPreviewParams {
  turn: string;
  session_id: string;
}
/**
 * What a rewind would do, with the files as they are now.
 */
export interface RewindPreview {
  files: FileDiff[];
  conflicts: Conflict[];
  later_turn_count: number;
}
export interface UnrewindParams {
  session_id: string;
  turns: string[];
  skip_conflicts?: boolean;
}
export interface ChatChanges {
  files: FileDiff[];
}
export interface ChatFileParams {
  session_id: string;
  path: string;
}
export interface EditorModelList {
  models: EditorModel[];
}
export interface EditorModel {
  id: string;
  name: string;
  context_tokens: number;
}
export interface ModelRequestParams {
  id: string;
  request: EditorRequest;
}
export interface EditorRequest {
  model: string;
  system: string;
  messages: {
    [k: string]: unknown;
  }[];
  tools: {
    [k: string]: unknown;
  }[];
}
export interface EditorReply {
  calls?: EditorCall[];
  failure?: EditorFailure | null;
}
export interface EditorCall {
  id: string;
  name: string;
  input: unknown;
}
export interface EditorFailure {
  kind: "setup" | "refused" | "other";
  message: string;
}
export interface EventParams {
  session_id: string;
  event:
    | SessionStart
    | TurnStart
    | Steer
    | SteerWithdrawn
    | Heard
    | Activity
    | ReasoningDelta
    | Reasoning
    | TextDelta
    | Message
    | Retry
    | ToolProgress
    | ToolStart
    | ToolOutput
    | JobOutput
    | ToolEnd
    | Notice
    | Diagnostics
    | SettingsChange
    | Notification
    | Nested
    | Todos
    | Goal
    | JobList
    | Worktree
    | Meter
    | Compacted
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
  kind:
    | "edit"
    | "command"
    | "blocked"
    | "read"
    | "tool"
    | "secret"
    | "repeat"
    | "trust"
    | "download"
    | "plan"
    | "question"
    | "credential"
    | "discard"
    | "host";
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
  can_allow_sandboxed: boolean;
  unsaved: string[];
  unsaved_edits: string[];
  can_save: boolean;
  files: FileDiff[];
  review: ReviewedFile[];
  check: Check | null;
  questions: Question[];
  /**
   * Every way to answer. A front end draws these, and adds none of its own.
   */
  options: ApprovalOption[];
}
/**
 * A file of a review with all its hunks, decided or not.
 */
export interface ReviewedFile {
  diff: FileDiff;
  decisions: {
    [k: string]: "accepted" | "rejected";
  };
  lengths: {
    [k: string]: number;
  };
  conflicts: string[];
  conflict_reason: string;
}
export interface Question {
  text: string;
  kind: "single" | "multiple" | "text" | "number";
  options: string[];
  descriptions: {
    [k: string]: string;
  };
}
/**
 * One way to answer an approval.
 */
export interface ApprovalOption {
  id:
    | "allow"
    | "allow_with_network"
    | "save_and_allow"
    | "preview"
    | "allow_for_session"
    | "allow_always"
    | "deny"
    | "send_problems"
    | "allow_by_host"
    | "allow_sandboxed";
  label: string;
  prompt_label: string;
  hint: string;
  decision: Decision1;
}
export interface Decision1 {
  choice: "allow" | "always" | "preview" | "deny";
  scope: "session" | "project";
  feedback: string;
  command: string | null;
  save: boolean;
  network: boolean;
  all_sandboxed: boolean;
  send_problems: boolean;
  keep_accepted: boolean;
  set_aside: boolean;
  plan: string | null;
  answers: string[][];
  value: string;
}
export interface ApprovalId {
  approval_id: string;
}
export interface InFolder1 {
  folder: string | null;
}
