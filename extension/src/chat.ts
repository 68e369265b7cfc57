// The chat that the panel shows, those that go on behind it, and their line to the backend.
import * as vscode from "vscode";
import { Backend } from "./backend";
import { editorsFolder, focusLabel } from "./focus";
import { Models } from "./models";
import { type Action, EMPTY, isAtWork, NEW_THREAD, reduce, type State, threadOf } from "./state";
import type * as wire from "./wire.generated";

export const PAGE_RECORDS = 200;
const RESTARTS_A_MINUTE = 2;

export class Chat implements vscode.Disposable {
  state: State = EMPTY;
  sessionId?: string;
  readonly backend: Backend;
  readonly models: Models;
  private readonly actions = new vscode.EventEmitter<Action>();
  readonly onAction = this.actions.event;
  private readonly approvals = new vscode.EventEmitter<wire.ApprovalParams>();
  readonly onApproval = this.approvals.event;
  /** By session: the chats that were left while they ran. */
  private readonly behind = new Map<string, State>();
  private switches = 0;
  private crashes: number[] = [];
  private connection?: Promise<void>;
  private switching: Promise<unknown> = Promise.resolve();
  private lastFolder?: string;
  private configuredFolder?: string;

  constructor(private readonly context: vscode.ExtensionContext) {
    this.models = new Models(context);
    this.sessionId = context.workspaceState.get("session");
    this.backend = new Backend(
      context,
      {
        "creor/event": (params) => this.receive(params),
        "creor/approval": (params) => {
          if (this.route(params.session_id, { type: "approval", approval: params.approval }))
            this.approvals.fire(params);
        },
        "creor/approvalEnd": ({ approval_id: id }) => {
          for (const session of this.behind.keys()) this.route(session, { type: "approvalEnd", id });
          this.dispatch({ type: "approvalEnd", id });
        },
      },
      () => void this.afterCrash(),
    );
  }

  /** The URI of the folder that this chat is in, or that a new one would be in. */
  get folder(): string | undefined {
    const known = (vscode.workspace.workspaceFolders ?? []).map(({ uri }) => uri.toString());
    return known.find((uri) => uri === this.lastFolder) ?? editorsFolder() ?? known[0];
  }

  /** Once the chat that is shown has its session and settings, or cannot get them. */
  async settled(): Promise<void> {
    await Promise.allSettled([this.connection, this.switching]);
  }

  /** Starts the backend if need be, and restores the chat. */
  async open(): Promise<void> {
    await this.guarded(() => this.connect());
  }

  connect(): Promise<void> {
    return (this.connection ??= (async () => {
      if (!vscode.workspace.workspaceFolders) throw new Error("Open a folder for Creor to work in.");
      await this.configure();
      this.set({}, "problem");
      let unsaved: wire.Settings | undefined; // a chat is stored only from its first message on
      await this.restore().catch(() => {
        unsaved = this.state.session?.settings;
        return this.remember(undefined);
      });
      await this.syncSettings(unsaved);
    })().catch((error: unknown) => {
      this.connection = undefined;
      throw error;
    }));
  }

  async stop(): Promise<void> {
    const argument = { sessionId: this.sessionId };
    if (this.state.running) await this.guarded(() => this.backend.command("creor.cancel", argument));
  }

  /** With no id, to a new chat. A turn that runs in the present one goes on. */
  switchTo(id?: string, folder = editorsFolder(), settings?: wire.Settings): Promise<void> {
    return (this.switching = this.switch(id, folder, settings));
  }

  private async switch(id?: string, folder?: string, settings?: wire.Settings): Promise<void> {
    const attempt = ++this.switches;
    if (id && id === this.sessionId) return this.set({}, "stored");
    const history = id && !this.behind.has(id) ? await this.page(id) : undefined;
    if (attempt !== this.switches) return; // a later click wins
    const left = this.sessionId;
    const thread = threadOf(this.behind.get(id ?? "") ?? NEW_THREAD);
    this.behind.delete(id ?? "");
    const goesOn = left && isAtWork(this.state);
    if (goesOn) this.behind.set(left, this.state);
    if (!id) this.lastFolder = folder ?? this.lastFolder;
    const remembered = this.remember(id);
    this.set(
      { ...thread, others: this.others() },
      "undo",
      "problem",
      "reply",
      "stored",
      "listing",
      "session",
    );
    if (history) this.dispatch({ type: "history", history });
    await remembered;
    if (!this.connection) return;
    if (left && !goesOn) void this.guarded(() => this.backend.request("creor/close", { session_id: left }));
    await this.syncSettings(settings);
  }

  /** After its deletion. */
  async forget(id: string): Promise<void> {
    if (this.behind.delete(id)) this.set({ others: this.others() });
    if (id === this.sessionId) await this.switchTo();
  }

  /** With no change, this only fetches them. A new chat gets its session here. */
  async syncSettings(change?: Partial<wire.Settings>): Promise<void> {
    const settings = change && { ...this.state.session?.settings, ...change };
    const [params, attempt] = [{ session_id: this.sessionId, folder: this.folder, settings }, this.switches];
    const session = await this.backend.request("creor/settings", params);
    if (attempt === this.switches) this.sessionId ??= session.session_id;
    if (session.session_id !== this.sessionId) return;
    this.lastFolder = session.folder;
    this.set({ session });
    this.showFolder();
    if (this.folder !== this.configuredFolder) await this.configure(); // its creor.json may name a model
  }

  async configure(): Promise<void> {
    const params = { folder: (this.configuredFolder = this.folder), ...(await this.models.settings()) };
    this.set({ model: await this.backend.request("creor/configure", params) });
  }

  async restore(): Promise<void> {
    const id = this.sessionId;
    if (id) this.route(id, { type: "history", history: await this.page(id) });
  }

  async showEarlier(): Promise<void> {
    const [id, before] = [this.sessionId, this.state.earlier];
    const history = id && before ? await this.page(id, before) : undefined;
    if (history && id === this.sessionId && before === this.state.earlier)
      this.dispatch({ type: "history", history, isEarlier: true });
  }

  async restart(): Promise<void> {
    await this.backend.stop();
    this.disconnected();
    await this.open();
  }

  /** Copilot's models come some time after the window does. */
  async afterEditorModelsChange(): Promise<void> {
    if (this.connection) await this.guarded(() => this.configure());
  }

  /** A save may have changed creor.json, or the files under the latest turn's list. */
  async afterSave(): Promise<void> {
    if (!this.connection || !this.sessionId) return;
    const turn = this.state.turns.findLast(({ changes }) => changes?.file_count)?.id;
    if (turn) await this.loadChanges(this.sessionId, turn);
    await this.guarded(() => this.syncSettings());
  }

  showFolder(): void {
    const all = vscode.workspace.workspaceFolders ?? [];
    const own = all.length > 1 && all.find(({ uri }) => uri.toString() === this.folder);
    this.set({ folderName: own ? own.name : "" });
  }

  showFocus(): void {
    const focus = focusLabel();
    if (focus !== this.state.focus) this.set(focus ? { focus } : {}, ...(focus ? [] : (["focus"] as const)));
  }

  set(values: Partial<State>, ...unset: (keyof State)[]): void {
    this.dispatch({ type: "set", values, unset });
  }

  dispatch(action: Action): void {
    this.state = reduce(this.state, action);
    this.actions.fire(action);
  }

  async remember(sessionId: string | undefined): Promise<void> {
    this.sessionId = sessionId;
    await this.context.workspaceState.update("session", sessionId);
  }

  /** A failure becomes one message in the panel. */
  async guarded(work: () => Promise<unknown>): Promise<void> {
    try {
      await work();
    } catch (error) {
      const message = error instanceof Error ? error.message : String(error);
      const fix = !vscode.workspace.workspaceFolders ? "folder" : this.connection ? undefined : "restart";
      if (!this.state.problem?.fix) this.set({ problem: { message, fix } });
    }
  }

  dispose(): void {
    this.backend.dispose();
  }

  private page(session_id: string, before?: number): Promise<wire.SessionHistory> {
    return this.backend.request("creor/history", { session_id, before, limit: PAGE_RECORDS });
  }

  /** Whether it was for the chat that is shown. */
  private route(session: string, action: Action): boolean {
    const hidden = this.behind.get(session);
    if (hidden) {
      this.behind.set(session, reduce(hidden, action));
      const others = this.others();
      if (JSON.stringify(others) !== JSON.stringify(this.state.others)) this.set({ others });
      return false;
    }
    // A new session's first events can overtake the answer that names it.
    const isShown = this.sessionId ? session === this.sessionId : this.state.running;
    if (isShown) this.dispatch(action);
    return isShown;
  }

  private others(): State["others"] {
    return [...this.behind].map(([id, thread]) => ({
      id,
      status: thread.approvals.length ? "waiting" : isAtWork(thread) ? "running" : "finished",
    }));
  }

  private receive({ session_id, event }: wire.EventParams): void {
    const isShown = this.route(session_id, { type: "event", event });
    if (isShown && event.type === "settings") void this.guarded(() => this.syncSettings());
    const turn = (isShown ? this.state : this.behind.get(session_id))?.turns.at(-1)?.id;
    while (event.type === "nested") event = event.event;
    const changedFiles = event.type === "tool_end" && event.files.length > 0;
    // A review from before a restart lands between turns, and a notice reports that.
    const isBetweenTurns = event.type === "notice" && isShown && !this.state.running;
    if (turn && (event.type === "turn_end" || changedFiles || isBetweenTurns))
      void this.loadChanges(session_id, turn);
  }

  private async loadChanges(session: string, turn: string): Promise<void> {
    await this.guarded(async () =>
      this.route(session, {
        type: "changes",
        changes: await this.backend.request("creor/changes", { turn }),
      }),
    );
  }

  private async afterCrash(): Promise<void> {
    this.disconnected();
    this.crashes = [...this.crashes.filter((time) => time > Date.now() - 60_000), Date.now()];
    if (this.crashes.length > RESTARTS_A_MINUTE) {
      const message = "Creor's backend keeps stopping. The chat is saved.";
      return this.set({ problem: { message, fix: "restart" } });
    }
    await this.open();
    if (!this.state.problem) this.set({ reply: "Creor's backend stopped, and was started again." });
  }

  private disconnected(): void {
    this.connection = undefined;
    this.behind.clear();
    for (const { id } of this.state.approvals) this.dispatch({ type: "approvalEnd", id });
    const unbegun = this.state.running ? this.state.turns.find((turn) => !turn.id) : undefined;
    this.set(
      {
        running: false,
        others: [],
        ...(unbegun && { draft: { text: unbegun.prompt, images: unbegun.message?.images } }),
      },
      "problem",
    );
  }
}
