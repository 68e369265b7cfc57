// Shows the log of a background command in a read-only terminal, which follows it until it ends.
import * as vscode from "vscode";
import { findJob, isJobRunning, logOf, outcomeOf } from "../shared/jobs";
import { asTerminalText } from "../shared/terminalText";
import type { Chat, SessionAction } from "./chat";

/** It has no `handleInput`, so what the user types goes nowhere. */
class JobLog implements vscode.Pseudoterminal {
  private readonly writes = new vscode.EventEmitter<string>();
  readonly onDidWrite = this.writes.event;
  private following?: vscode.Disposable;

  constructor(
    private readonly chat: Chat,
    private readonly sessionId: string,
    private readonly jobId: string,
  ) {}

  open(): void {
    const jobs = this.chat.stateOf(this.sessionId)?.jobs;
    const job = jobs && findJob(jobs, this.jobId);
    if (job) this.write(`$ ${job.title}\n${logOf(jobs, job)}`);
    this.following = this.chat.onSessionAction((change) => this.follow(change));
    this.finishIfEnded();
  }

  close(): void {
    this.following?.dispose();
  }

  private follow({ sessionId, action }: SessionAction): void {
    if (sessionId !== this.sessionId) return;
    if (action.type === "event" && action.event.type === "job_output") {
      if (action.event.job_id === this.jobId) this.write(action.event.text);
      return;
    }
    this.finishIfEnded();
  }

  private finishIfEnded(): void {
    const jobs = this.chat.stateOf(this.sessionId)?.jobs;
    const job = jobs && findJob(jobs, this.jobId);
    if (job && isJobRunning(job)) return;
    this.write(`\n[${job ? outcomeOf(job) : "stopped"}]\n`);
    this.close();
  }

  private write(text: string): void {
    this.writes.fire(asTerminalText(text));
  }
}

export class JobTerminals implements vscode.Disposable {
  /** Each key is a session's ID and a job's ID. */
  private readonly terminals = new Map<string, vscode.Terminal>();
  private readonly closings = vscode.window.onDidCloseTerminal((closed) => {
    for (const [key, terminal] of this.terminals) {
      if (terminal === closed) this.terminals.delete(key);
    }
  });

  constructor(private readonly chat: Chat) {}

  /** Shows the terminal of a job of the current chat, and creates it if need be. */
  show(jobId: string): void {
    const { sessionId, state } = this.chat;
    if (!sessionId || !findJob(state.jobs, jobId)) return;
    const key = `${sessionId}/${jobId}`;
    let terminal = this.terminals.get(key);
    if (!terminal) {
      const pty = new JobLog(this.chat, sessionId, jobId);
      terminal = vscode.window.createTerminal({ name: `Creor: ${jobId}`, pty, isTransient: true });
      this.terminals.set(key, terminal);
    }
    terminal.show(true);
  }

  dispose(): void {
    this.closings.dispose();
    for (const terminal of this.terminals.values()) terminal.dispose();
  }
}
