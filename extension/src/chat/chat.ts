// Holds the chat that the panel shows and the chats in the background, and connects them to the backend.
import * as vscode from "vscode";
import { Backend } from "../backend/backend";
import { folderOfActiveFile, selectionLabel } from "../editor/activeEditor";
import { errorMessage } from "../shared/errorMessage";
import {
  type Action,
  asUnsent,
  type BackgroundChat,
  backgroundStatus,
  chatStateOf,
  INITIAL_STATE,
  isWorking,
  NEW_CHAT,
  type Page,
  PAGES,
  type PanelState,
  type Problem,
  reduce,
} from "../shared/state";
import { type AgentEvent, isPlaceholder } from "../shared/timeline";
import type * as wire from "../wire.generated";
import { ModelStore } from "./modelStore";

export const RECORDS_PER_PAGE = 200;
const MAX_RESTARTS_PER_MINUTE = 2;
const MINUTE_MS = 60_000;
const CLEARED_BY_A_SWITCH: (keyof PanelState)[] = [
  "undo",
  "problem",
  "reply",
  "session",
  "chatId",
  "rewindPreview",
  "isEditingInPlace",
  ...PAGES,
];

export interface SessionAction {
  sessionId: string;
  action: Action;
}

/** Every change of the state is an action, which `onAction` passes on to the webview. */
export class Chat implements vscode.Disposable {
  state: PanelState = INITIAL_STATE;
  sessionId?: string;
  readonly backend: Backend;
  readonly modelStore: ModelStore;
  private readonly actions = new vscode.EventEmitter<Action>();
  readonly onAction = this.actions.event;
  private readonly sessionActions = new vscode.EventEmitter<SessionAction>();
  /** This reports the backend's news of every chat, shown or not, once its state has changed. */
  readonly onSessionAction = this.sessionActions.event;
  private readonly configChanges = new vscode.EventEmitter<void>();
  readonly onConfigChange = this.configChanges.event;
  private readonly approvals = new vscode.EventEmitter<wire.ApprovalParams>();
  readonly onApproval = this.approvals.event;
  /** This maps session IDs to the chats that the user left while they were working. */
  private readonly background = new Map<string, PanelState>();
  /** A reload or a crash cut off the turns of these chats while they were in the background. */
  private interruptedIds: string[] = [];
  /** A request compares this before and after it waits, to see whether the user switched chats. */
  private switchCount = 0;
  private crashTimes: number[] = [];
  private connection?: Promise<void>;
  private switching: Promise<void> = Promise.resolve();
  private lastFolder?: string;
  private configuredFolder?: string;

  constructor(private readonly context: vscode.ExtensionContext) {
    this.modelStore = new ModelStore(context);
    this.sessionId = context.workspaceState.get("session");
    this.interruptedIds = context.workspaceState.get("workingChats", []);
    this.state = { ...INITIAL_STATE, chatId: this.sessionId, isLoading: this.sessionId !== undefined };
    this.backend = new Backend(
      context,
      {
        "creor/event": (params) => this.receiveEvent(params),
        "creor/approval": (params) => this.receiveApproval(params),
        "creor/approvalEnd": (params) => this.receiveApprovalEnd(params),
        "creor/configChanged": () => void this.afterConfigChange(),
      },
      () => void this.afterCrash(),
    );
  }

  /** Returns the URI of the folder that this chat is in, or that a new one would be in. */
  get folder(): string | undefined {
    const openFolders = (vscode.workspace.workspaceFolders ?? []).map(({ uri }) => uri.toString());
    if (this.lastFolder && openFolders.includes(this.lastFolder)) return this.lastFolder;
    return folderOfActiveFile() ?? openFolders[0];
  }

  /** Returns the state of the chat that is shown, or of one in the background. */
  stateOf(sessionId: string): PanelState | undefined {
    return sessionId === this.sessionId ? this.state : this.background.get(sessionId);
  }

  /** Resolves once the chat that is shown has its session and settings, or has failed to get them. */
  async settled(): Promise<void> {
    await Promise.allSettled([this.connection, this.switching]);
  }

  /** Connects, and shows a failure in the panel instead of throwing it. */
  async open(): Promise<void> {
    await this.showingErrors(() => this.connect());
  }

  /** Starts the backend and restores the chat, unless that has been done. */
  connect(): Promise<void> {
    this.connection ??= this.startAndRestore()
      .catch((error: unknown) => {
        this.connection = undefined;
        throw error;
      })
      .finally(() => this.set({ isLoading: false }));
    return this.connection;
  }

  async cancelTurn(): Promise<void> {
    if (!this.state.running) return;
    await this.showingErrors(() => this.backend.command("creor.cancel", { sessionId: this.sessionId }));
  }

  /** Shows another chat, or a new one if there is no ID. A turn that is running goes on in the background. */
  switchTo(id?: string, folder = folderOfActiveFile(), settings?: wire.Settings): Promise<void> {
    this.switching = this.performSwitch(id, folder, settings);
    return this.switching;
  }

  /** Drops a chat that has been deleted. */
  async forget(id: string): Promise<void> {
    this.takeFromBackground(id);
    this.showBackgroundChats();
    if (id === this.sessionId) await this.switchTo();
  }

  /** Sends a change of the settings, if there is one, and fetches them. A new chat gets its session here. */
  async syncSettings(change?: Partial<wire.Settings>): Promise<void> {
    const settings = change ? { ...this.state.session?.settings, ...change } : undefined;
    const switchCount = this.switchCount;
    const params = { session_id: this.sessionId, folder: this.folder, settings };
    const session = await this.backend.request("creor/settings", params);
    if (switchCount === this.switchCount) this.sessionId ??= session.session_id;
    if (session.session_id !== this.sessionId) return;
    this.lastFolder = session.folder;
    const wasBroken = Boolean(this.state.session?.config_problem);
    this.set({ session });
    if (wasBroken && !session.config_problem) {
      this.dispatch({ type: "corrected", fix: "config" });
      this.unset("problem");
    }
    this.showFolderName();
    // The creor.json of another folder may name another model.
    if (this.folder !== this.configuredFolder) await this.configureModel();
  }

  /** Sends the saved model and keys to the backend, and shows which model it will use. */
  async configureModel(): Promise<void> {
    const { folder } = this;
    this.configuredFolder = folder;
    const saved = await this.modelStore.settings();
    const savedProviders = await this.modelStore.savedProviders();
    const model = await this.backend.request("creor/configure", { folder, ...saved });
    this.set({ model, savedProviders });
  }

  /** Replaces the turns that are shown with the last page of the saved chat. */
  async reloadHistory(): Promise<void> {
    const { sessionId } = this;
    if (!sessionId) return;
    const history = await this.fetchPage(sessionId);
    this.dispatchTo(sessionId, { type: "history", history });
  }

  async showEarlierPage(): Promise<void> {
    const { sessionId } = this;
    const pageEnd = this.state.earlierPageEnd;
    if (!sessionId || !pageEnd) return;
    const history = await this.fetchPage(sessionId, pageEnd);
    const isStillWanted = sessionId === this.sessionId && pageEnd === this.state.earlierPageEnd;
    if (isStillWanted) this.dispatch({ type: "history", history, isEarlier: true });
  }

  async restart(): Promise<void> {
    await this.backend.stop();
    this.afterDisconnect();
    await this.open();
  }

  /** Copilot's models become available some time after the window opens. */
  async afterEditorModelsChange(): Promise<void> {
    if (this.connection) await this.showingErrors(() => this.refreshModelAndSettings());
  }

  /** A save may have changed creor.json, or a file on the latest list of changed files. */
  async afterSave(): Promise<void> {
    if (!this.connection || !this.sessionId) return;
    const turnId = this.state.turns.findLast(({ changes }) => changes?.file_count)?.id;
    if (turnId) await this.loadChanges(this.sessionId, turnId);
    await this.showingErrors(() => this.syncSettings());
  }

  showFolderName(): void {
    const folders = vscode.workspace.workspaceFolders ?? [];
    const current = folders.find(({ uri }) => uri.toString() === this.folder);
    this.set({ folderName: current && folders.length > 1 ? current.name : "" });
  }

  showSelectionLabel(): void {
    const label = selectionLabel();
    if (label === this.state.selectionLabel) return;
    if (label) this.set({ selectionLabel: label });
    else this.unset("selectionLabel");
  }

  /** Sets some fields and removes others. An `undefined` value would be lost on its way to the webview. */
  set(values: Partial<PanelState>, { unset }: { unset?: (keyof PanelState)[] } = {}): void {
    this.dispatch({ type: "set", values, unset });
  }

  unset(...fields: (keyof PanelState)[]): void {
    this.set({}, { unset: fields });
  }

  /** Shows a page in place of the chat, or of the page that is shown now. */
  showPage(values: Pick<PanelState, Page>): void {
    this.set(values, { unset: PAGES.filter((page) => !(page in values)) });
  }

  dispatch(action: Action): void {
    this.state = reduce(this.state, action);
    this.actions.fire(action);
  }

  /** Stores the ID too, so that the chat comes back after a reload of the window. */
  async setSessionId(sessionId: string | undefined): Promise<void> {
    this.sessionId = sessionId;
    await this.context.workspaceState.update("session", sessionId);
  }

  /** Runs `work`, and shows its failure as one message in the panel. */
  async showingErrors(work: () => Promise<unknown>): Promise<void> {
    try {
      await work();
    } catch (error) {
      if (this.state.problem?.fix) return; // The cause is shown already, along with its fix.
      this.set({ problem: { message: errorMessage(error), fix: this.likelyFix() } });
    }
  }

  async loadChanges(sessionId: string, turnId: string): Promise<void> {
    await this.showingErrors(async () => {
      const changes = await this.backend.request("creor/changes", { turn: turnId });
      this.dispatchTo(sessionId, { type: "changes", changes });
    });
  }

  dispose(): void {
    this.backend.dispose();
  }

  private likelyFix(): Problem["fix"] {
    if (!vscode.workspace.workspaceFolders) return "folder";
    if (!this.connection) return "restart";
    return undefined;
  }

  private async startAndRestore(): Promise<void> {
    if (!vscode.workspace.workspaceFolders) throw new Error("Open a folder for Creor to work in.");
    await this.configureModel();
    this.unset("problem");
    let unsavedSettings: wire.Settings | undefined;
    try {
      await this.reloadHistory();
    } catch {
      // A chat is saved only from its first message on, so its settings move to a new session.
      unsavedSettings = this.state.session?.settings;
      await this.setSessionId(undefined);
      this.unset("chatId");
    }
    this.set({ isLoading: false });
    this.showBackgroundChats();
    await this.syncSettings(unsavedSettings);
  }

  private async performSwitch(id?: string, folder?: string, settings?: wire.Settings): Promise<void> {
    this.switchCount += 1;
    const switchCount = this.switchCount;
    if (id && id === this.sessionId) return this.unset(...PAGES);
    const history = id && !this.background.has(id) ? await this.fetchWhileLoading(id) : undefined;
    if (switchCount !== this.switchCount) return; // The user has chosen yet another chat since.

    const previousId = this.sessionId;
    const next = chatStateOf(this.takeFromBackground(id) ?? NEW_CHAT);
    const isPreviousWorking = isWorking(this.state);
    if (previousId && isPreviousWorking) this.background.set(previousId, this.state);
    if (!id) this.lastFolder = folder ?? this.lastFolder;
    const idStored = this.setSessionId(id);
    const unset = CLEARED_BY_A_SWITCH.filter((field) => field !== "chatId" || !id);
    this.set({ ...next, chatId: id, switchCount, isLoading: false }, { unset });
    this.showBackgroundChats();
    if (history) this.dispatch({ type: "history", history });
    await idStored;

    if (!this.connection) return;
    if (previousId && !isPreviousWorking) {
      void this.showingErrors(() => this.backend.request("creor/close", { session_id: previousId }));
    }
    await this.syncSettings(settings);
  }

  private takeFromBackground(sessionId: string | undefined): PanelState | undefined {
    if (!sessionId) return undefined;
    const state = this.background.get(sessionId);
    this.background.delete(sessionId);
    this.interruptedIds = this.interruptedIds.filter((id) => id !== sessionId);
    return state;
  }

  private async fetchWhileLoading(sessionId: string): Promise<wire.SessionHistory> {
    this.set({ isLoading: true });
    try {
      return await this.fetchPage(sessionId);
    } catch (error) {
      this.takeFromBackground(sessionId);
      this.showBackgroundChats();
      this.set({ isLoading: false });
      throw error;
    }
  }

  private fetchPage(sessionId: string, before?: number): Promise<wire.SessionHistory> {
    return this.backend.request("creor/history", { session_id: sessionId, before, limit: RECORDS_PER_PAGE });
  }

  /** Applies an action to the chat of a session, and returns whether that is the chat that is shown. */
  private dispatchTo(sessionId: string, action: Action): boolean {
    const hidden = this.background.get(sessionId);
    if (hidden) {
      this.background.set(sessionId, reduce(hidden, action));
      this.showBackgroundChats();
      this.sessionActions.fire({ sessionId, action });
      return false;
    }
    // A new session's first events can overtake the answer that names it.
    const isShown = this.sessionId ? sessionId === this.sessionId : this.state.running;
    if (!isShown) return false;
    this.dispatch(action);
    this.sessionActions.fire({ sessionId, action });
    return true;
  }

  /** Also stores which chats are working, so that the next window can say that they were cut off. */
  private showBackgroundChats(): void {
    const backgroundChats: BackgroundChat[] = [
      ...[...this.background].map(([id, state]) => ({ id, status: backgroundStatus(state) })),
      ...this.interruptedIds.map((id) => ({ id, status: "interrupted" as const })),
    ];
    void this.storeWorkingChats();
    const hasChanged = JSON.stringify(backgroundChats) !== JSON.stringify(this.state.backgroundChats);
    if (hasChanged) this.set({ backgroundChats });
  }

  private unfinishedChatIds(): string[] {
    const isUnfinished = ({ running, turns }: PanelState) => running || turns.at(-1)?.end?.interrupted;
    const unfinished = [...this.background].filter(([, state]) => isUnfinished(state));
    return [...this.interruptedIds, ...unfinished.map(([id]) => id)];
  }

  private async storeWorkingChats(): Promise<void> {
    const { workspaceState } = this.context;
    const ids = this.unfinishedChatIds();
    const hasChanged = String(ids) !== String(workspaceState.get("workingChats", []));
    if (hasChanged) await workspaceState.update("workingChats", ids);
  }

  private receiveEvent({ session_id: sessionId, event }: wire.EventParams): void {
    const isShown = this.dispatchTo(sessionId, { type: "event", event });
    // A turn starts the MCP servers, whose prompts then join the slash commands.
    const mayChangeSettings = event.type === "settings" || event.type === "turn_end";
    if (isShown && mayChangeSettings) void this.showingErrors(() => this.syncSettings());
    const state = isShown ? this.state : this.background.get(sessionId);
    const turnId = state?.turns.at(-1)?.id;
    const isBetweenTurns = isShown && !this.state.running;
    if (turnId && mayHaveChangedFiles(event, isBetweenTurns)) void this.loadChanges(sessionId, turnId);
  }

  private receiveApproval(params: wire.ApprovalParams): void {
    const isShown = this.dispatchTo(params.session_id, { type: "approval", approval: params.approval });
    if (isShown) this.approvals.fire(params);
  }

  /** The notification names no session, so every chat gets it. */
  private receiveApprovalEnd({ approval_id: id }: wire.ApprovalId): void {
    for (const sessionId of this.background.keys()) this.dispatchTo(sessionId, { type: "approvalEnd", id });
    this.dispatch({ type: "approvalEnd", id });
  }

  private async afterConfigChange(): Promise<void> {
    if (!this.connection) return;
    await this.showingErrors(() => this.refreshModelAndSettings());
    this.configChanges.fire();
  }

  private async refreshModelAndSettings(): Promise<void> {
    await this.configureModel();
    await this.settled();
    await this.syncSettings();
  }

  private async afterCrash(): Promise<void> {
    this.afterDisconnect();
    const now = Date.now();
    this.crashTimes = [...this.crashTimes.filter((time) => now - time < MINUTE_MS), now];
    if (this.crashTimes.length > MAX_RESTARTS_PER_MINUTE) {
      const message = "Creor's backend keeps stopping. Your chat is saved. Check the log, then restart it.";
      this.set({ problem: { message, fix: "restart" } });
      return;
    }
    await this.open();
    if (!this.state.problem) this.set({ reply: "Creor's backend stopped, and was started again." });
  }

  private afterDisconnect(): void {
    this.connection = undefined;
    this.interruptedIds = this.unfinishedChatIds();
    this.background.clear();
    for (const { id } of this.state.approvals) this.dispatch({ type: "approvalEnd", id });
    const values: Partial<PanelState> = { running: false, backgroundChats: [] };
    const unstarted = this.state.turns.find(isPlaceholder)?.message;
    if (this.state.running && unstarted) values.returnedMessage = asUnsent(unstarted);
    this.set(values, { unset: ["problem"] });
  }
}

function mayHaveChangedFiles(event: AgentEvent, isBetweenTurns: boolean): boolean {
  switch (event.type) {
    case "nested":
      return mayHaveChangedFiles(event.event, isBetweenTurns);
    case "tool_end":
      return event.files.length > 0;
    case "turn_end":
      return true;
    case "draft":
      return event.applied_as !== null;
    case "notice":
      // A review from before a restart is applied between turns, and a notice reports that.
      return isBetweenTurns;
    default:
      return false;
  }
}
