// Runs `creor serve`, and calls its creor/* methods with their generated types.
import * as vscode from "vscode";
import { CloseAction, ErrorAction, LanguageClient, RevealOutputChannelOn } from "vscode-languageclient/node";
import type { ModelRequestParams, Wire } from "../wire.generated";
import { diagnostics } from "./diagnostics";
import { askEditorModel, editorModels } from "./editorModels";
import { InstallDeclined } from "./install/installer";
import { navigate } from "./navigation";
import { findProgram } from "./program";
import { pythonInterpreter } from "./python";
import { findRipgrep } from "./ripgrep";
import { findTypeScript } from "./typescript";

type Requests = Wire["requests"];
type Notifications = Wire["notifications"];
export type Listeners = { [Method in keyof Notifications]: (params: Notifications[Method]) => void };

/** Failures are shown once, in the panel, so the client's own pop-ups are turned off. */
class QuietClient extends LanguageClient {
  override error(message: string, data?: unknown): void {
    super.error(message, data, false);
  }
}

/** Returns the variables that name the programs which come with VS Code. */
function editorPrograms(): NodeJS.ProcessEnv {
  return {
    CREOR_RIPGREP: findRipgrep(vscode.env.appRoot),
    CREOR_TYPESCRIPT: findTypeScript(vscode.env.appRoot),
    CREOR_NODE: process.execPath,
  };
}

/** Saves an open document for the backend, and returns whether it is saved now. */
async function save({ uri }: { uri: string }): Promise<boolean> {
  // `workspace.save` does nothing right after an edit.
  const document = await vscode.workspace.openTextDocument(vscode.Uri.parse(uri));
  if (!document.isDirty) return true;
  return document.save();
}

/** Registers what the editor lends to the backend: saving, language support and language models. */
function answerBackendRequests(client: LanguageClient): void {
  client.onRequest("creor/save", save);
  client.onRequest("creor/diagnostics", ({ uris }: { uris: string[] }) => diagnostics(uris));
  client.onRequest("creor/navigate", navigate);
  client.onRequest("creor/pythonInterpreter", pythonInterpreter);
  client.onRequest("creor/editorModels", editorModels);
  client.onRequest("creor/modelRequest", (params: ModelRequestParams, token: vscode.CancellationToken) => {
    const sendText = (text: string) => client.sendNotification("creor/modelText", { id: params.id, text });
    return askEditorModel(params, sendText, token);
  });
}

/** The backend's process starts with the first request, and again after a stop or a crash. */
export class Backend implements vscode.Disposable {
  readonly log = vscode.window.createOutputChannel("Creor", { log: true });
  private client?: Promise<LanguageClient>;

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly listeners: Listeners,
    private readonly onCrash: () => void,
  ) {}

  /** Returns the path of the `creor` program. */
  program(): Promise<string> {
    return findProgram(this.context, this.log);
  }

  async request<Method extends keyof Requests>(
    method: Method,
    params: Requests[Method]["params"],
  ): Promise<Requests[Method]["result"]> {
    const client = await this.started();
    return client.sendRequest(method, params);
  }

  async command<Result>(command: string, argument: object): Promise<Result> {
    const client = await this.started();
    return client.sendRequest("workspace/executeCommand", { command, arguments: [argument] });
  }

  async stop(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    await client?.then((running) => running.dispose(5000)).catch(() => undefined);
  }

  dispose(): void {
    void this.stop();
  }

  private started(): Promise<LanguageClient> {
    this.client ??= this.start().catch((error: unknown) => {
      // After a no, only a restart asks again. Otherwise every request would.
      if (!(error instanceof InstallDeclined)) this.client = undefined;
      throw error;
    });
    return this.client;
  }

  private async start(): Promise<LanguageClient> {
    let hasStarted = false;
    let reportExit = () => {};
    const exited = new Promise<never>((_resolve, reject) => {
      reportExit = () => reject(new Error("The backend's process exited."));
    });
    const client = await this.createClient(() => {
      reportExit();
      if (!hasStarted) return;
      this.client = undefined;
      this.onCrash();
    });
    answerBackendRequests(client);
    for (const [method, listener] of Object.entries(this.listeners)) client.onNotification(method, listener);
    try {
      await Promise.race([client.start(), exited]);
    } catch (cause) {
      throw new Error("Creor's backend did not start. Open its log to see why, then restart it.", { cause });
    }
    hasStarted = true;
    return client;
  }

  private async createClient(onClosed: () => void): Promise<LanguageClient> {
    const server = {
      command: await findProgram(this.context, this.log),
      args: ["serve"],
      options: { env: { ...process.env, ...editorPrograms() } },
    };
    return new QuietClient("creor", "Creor", server, {
      documentSelector: [{ scheme: "file" }],
      outputChannel: this.log,
      revealOutputChannelOn: RevealOutputChannelOn.Never,
      initializationFailedHandler: () => false,
      initializationOptions: {
        trusted: vscode.workspace.isTrusted,
        "creor/events": true,
        "creor/cards": true,
        "creor/save": true,
        "creor/intelligence": true,
        "creor/pythonInterpreter": true,
        "creor/models": true,
      },
      errorHandler: {
        error: () => ({ action: ErrorAction.Continue, handled: true }),
        closed: () => {
          onClosed();
          return { action: CloseAction.DoNotRestart, handled: true };
        },
      },
    });
  }
}
