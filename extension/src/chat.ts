// Relays between the panel and the backend, and holds the state that both views draw.
import * as vscode from "vscode";
import { Backend } from "./backend";
import { focusArguments, focusLabel } from "./focus";
import type { Intent } from "./messages";
import { Models } from "./models";
import { type Action, EMPTY, reduce, type State, type UndoRequest } from "./state";
import type * as wire from "./wire.generated";

export class Chat implements vscode.Disposable {
  state: State = EMPTY;
  readonly backend: Backend;
  private readonly actions = new vscode.EventEmitter<Action>();
  readonly onAction = this.actions.event;
  private readonly approvals = new vscode.EventEmitter<wire.ApprovalParams>();
  readonly onApproval = this.approvals.event;
  private readonly models: Models;
  private sessionId?: string;
  private mentioned?: string;
  private connection?: Promise<void>;

  constructor(private readonly context: vscode.ExtensionContext) {
    this.models = new Models(context);
    this.sessionId = context.workspaceState.get("session");
    this.backend = new Backend(
      {
        "creor/event": (params) => this.ifOurs(params, () => this.receive(params.event)),
        "creor/approval": (params) =>
          this.ifOurs(params, () => {
            this.dispatch({ type: "approval", approval: params.approval });
            this.approvals.fire(params);
          }),
        "creor/approvalEnd": ({ approval_id }) => this.dispatch({ type: "approvalEnd", id: approval_id }),
      },
      () => this.disconnected({ message: "Creor's backend stopped. The chat is saved.", fix: "restart" }),
    );
  }

  /** Starts the backend if need be, and restores the chat. */
  async open(): Promise<void> {
    await this.guarded(() => this.connect());
  }

  async handle(intent: Intent): Promise<void> {
    await this.guarded(async () => {
      switch (intent.type) {
        case "send":
          return this.send(intent.prompt, intent.attach);
        case "answer":
          return this.backend.request("creor/answer", intent.params);
        case "decide":
          return this.backend.request("creor/decide", intent.params);
        case "keep":
          return this.dispatch({
            type: "changes",
            changes: await this.backend.request("creor/keep", intent.params),
          });
        case "takeBack":
          return this.dispatch({
            type: "changes",
            changes: await this.backend.request("creor/takeBack", intent.params),
          });
        case "undo":
          return this.undo(intent.request);
        case "findFiles": {
          await this.connect();
          const query = (this.mentioned = intent.query);
          const { paths } = await this.backend.request("creor/findFiles", { query });
          return query === this.mentioned && this.set({ mentions: { query, paths } });
        }
        case "saveModel":
          await this.models.save(intent.form);
          await this.configure();
          return this.set({ choosingModel: !this.state.model?.model });
        case "dismiss":
          return intent.what === "model" ? this.set({ choosingModel: false }) : this.set({}, intent.what);
      }
    });
  }

  async stop(): Promise<void> {
    if (this.state.running) await this.guarded(() => this.backend.command("creor.cancel", {}));
  }

  async newChat(): Promise<void> {
    const session_id = this.sessionId;
    await this.remember(undefined);
    this.set({ turns: [], running: false }, "undo", "problem", "reply");
    if (!session_id || !this.connection) return;
    await this.guarded(() =>
      Promise.all([this.backend.request("creor/close", { session_id }), this.syncSettings()]),
    );
  }

  /** With no change, this only fetches them. A new chat gets its session here. */
  async syncSettings(change?: Partial<wire.Settings>): Promise<void> {
    const settings = change && { ...this.state.session?.settings, ...change };
    const session = await this.backend.request("creor/settings", { session_id: this.sessionId, settings });
    this.sessionId ??= session.session_id;
    if (session.session_id === this.sessionId) this.set({ session });
  }

  async restart(): Promise<void> {
    await this.backend.stop();
    this.disconnected(undefined);
    await this.open();
  }

  /** A save may have changed creor.json, or the files under the latest turn's list. */
  async afterSave(): Promise<void> {
    if (!this.connection) return;
    const turn = this.state.turns.findLast(({ changes }) => changes?.file_count)?.id;
    if (turn) await this.loadChanges(turn);
    await this.guarded(() => this.syncSettings());
  }

  showFocus(): void {
    const focus = focusLabel();
    if (focus !== this.state.focus) this.set(focus ? { focus } : {}, ...(focus ? [] : (["focus"] as const)));
  }

  set(values: Partial<State>, ...unset: (keyof State)[]): void {
    this.dispatch({ type: "set", values, unset });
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

  private dispatch(action: Action): void {
    this.state = reduce(this.state, action);
    this.actions.fire(action);
  }

  /** A new session's first events can overtake the answer that names it. */
  private ifOurs({ session_id }: wire.SessionParams, act: () => void): void {
    if (this.sessionId ? session_id === this.sessionId : this.state.running) act();
  }

  private receive(event: wire.EventParams["event"]): void {
    this.dispatch({ type: "event", event });
    if (event.type === "settings") void this.guarded(() => this.syncSettings());
    const turn = this.state.turns.at(-1)?.id;
    if (turn && (event.type === "turn_end" || (event.type === "tool_end" && event.files.length))) {
      void this.loadChanges(turn);
    }
  }

  private async loadChanges(turn: string): Promise<void> {
    await this.guarded(async () =>
      this.dispatch({ type: "changes", changes: await this.backend.request("creor/changes", { turn }) }),
    );
  }

  private connect(): Promise<void> {
    return (this.connection ??= (async () => {
      if (!vscode.workspace.workspaceFolders) throw new Error("Open a folder for Creor to work in.");
      await this.configure();
      this.set({}, "problem");
      await this.restore().catch(() => this.remember(undefined));
      await this.syncSettings();
    })().catch((error: unknown) => {
      this.connection = undefined;
      throw error;
    }));
  }

  private disconnected(problem: State["problem"]): void {
    this.connection = undefined;
    for (const { id } of this.state.approvals) this.dispatch({ type: "approvalEnd", id });
    if (problem) this.set({ running: false, problem });
    else this.set({ running: false }, "problem");
  }

  private async configure(): Promise<void> {
    this.set({ model: await this.backend.request("creor/configure", await this.models.settings()) });
  }

  private async restore(): Promise<void> {
    if (!this.sessionId) return;
    this.dispatch({
      type: "history",
      history: await this.backend.request("creor/history", { session_id: this.sessionId }),
    });
  }

  private async remember(sessionId: string | undefined): Promise<void> {
    this.sessionId = sessionId;
    await this.context.workspaceState.update("session", sessionId);
  }

  private async send(prompt: string, attach: boolean): Promise<void> {
    try {
      await this.connect();
      const wasIdle = !this.state.running;
      if (wasIdle) this.dispatch({ type: "sent", prompt });
      const unsend = () =>
        wasIdle && this.set({ running: false, turns: this.state.turns.filter((turn) => turn.id) });
      const argument = { prompt, sessionId: this.sessionId, ...(attach ? focusArguments() : {}) };
      const answer = await this.backend
        .command<{ sessionId: string; reply?: string }>("creor.chat", argument)
        .catch((error: unknown) => {
          unsend();
          throw error;
        });
      if (answer.reply) {
        unsend();
        this.set({ reply: answer.reply });
      }
      await this.remember(answer.sessionId);
    } catch (error) {
      this.set({ draft: { text: prompt } });
      throw error;
    }
  }

  private async undo(request: UndoRequest): Promise<void> {
    await this.connect();
    const prompt = this.state.turns.find(({ id }) => id === request.params.turn)?.prompt ?? "";
    const report =
      request.method === "creor/replay"
        ? await this.backend.request(request.method, request.params)
        : await this.backend.request(request.method, { ...request.params, session_id: this.sessionId ?? "" });
    await this.restore();
    const rewound = report.done && request.method === "creor/rewind" && request.params.conversation;
    this.set({ undo: { request, report }, ...(rewound ? { draft: { text: prompt } } : {}) }, "problem");
  }
}
