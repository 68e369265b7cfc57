// Keeps track of a chat's background commands: their logs, their failures and their addresses.
import type * as wire from "../wire.generated";
import { type AgentEvent, MAX_LIVE_OUTPUT_CHARS } from "./timeline";

export interface JobsState {
  list: wire.JobInfo[];
  /** This holds the end of each command's output, by the job's ID. */
  logs: Record<string, string>;
  /** The commands with these IDs have failed since the user's last message. */
  newFailures: string[];
}

export const NO_JOBS: JobsState = { list: [], logs: {}, newFailures: [] };

/** Only commands and child agents really run. A task is just an entry on the list. */
export function isJobRunning({ kind, status }: wire.JobInfo): boolean {
  return kind !== "task" && status === "running";
}

export function findJob({ list }: JobsState, jobId: string | null | undefined): wire.JobInfo | undefined {
  return list.find(({ id }) => id === jobId);
}

/** The live log ends with the backend's process. After that, only a failure's output is left. */
export function logOf({ logs }: JobsState, job: wire.JobInfo): string {
  return logs[job.id] ?? job.output;
}

/** Says how a job ended. If it has no ending of its own, this gives its status. */
export function outcomeOf({ ending, status }: wire.JobInfo): string {
  return ending || status;
}

/** Returns the job's addresses that a browser may be sent to. */
export function webAddressesOf({ urls }: wire.JobInfo): string[] {
  return urls.filter((url) => /^https?:\/\//.test(url) && URL.canParse(url));
}

export function mayOpenAddress({ list }: JobsState, url: string): boolean {
  return list.some((job) => webAddressesOf(job).includes(url));
}

function failedCommandIds(list: wire.JobInfo[]): string[] {
  return list.filter(({ kind, status }) => kind === "command" && status === "failed").map(({ id }) => id);
}

function withList(jobs: JobsState, list: wire.JobInfo[]): JobsState {
  const failedBefore = failedCommandIds(jobs.list);
  const isNew = (id: string) => jobs.newFailures.includes(id) || !failedBefore.includes(id);
  const listedLogs = Object.entries(jobs.logs).filter(([id]) => list.some((job) => job.id === id));
  return { list, logs: Object.fromEntries(listedLogs), newFailures: failedCommandIds(list).filter(isNew) };
}

export function jobsAfter(jobs: JobsState, event: AgentEvent): JobsState {
  switch (event.type) {
    case "jobs":
      return withList(jobs, event.jobs);
    case "job_output": {
      const log = (jobs.logs[event.job_id] ?? "") + event.text;
      return { ...jobs, logs: { ...jobs.logs, [event.job_id]: log.slice(-MAX_LIVE_OUTPUT_CHARS) } };
    }
    case "turn_start":
      return { ...jobs, newFailures: [] };
    default:
      return jobs;
  }
}

export function jobsFromHistory({ events, board, job_logs: logs }: wire.SessionHistory): JobsState {
  const replayed = events.reduce(jobsAfter, NO_JOBS);
  const current = board.reduce(jobsAfter, replayed);
  // A failure from before this page is not news, and the page then has no list of jobs.
  const hasListOnPage = events.some(({ type }) => type === "jobs");
  return { ...current, logs, newFailures: hasListOnPage ? current.newFailures : [] };
}
