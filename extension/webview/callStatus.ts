// Decides how the tile of a tool call looks: running, done, failed or not run.
import type { ToolCall } from "../src/shared/timeline";
import type { JobInfo } from "../src/wire.generated";

/** A turn is "waiting" while an approval needs the user's answer. */
export type TurnStatus = "working" | "waiting" | "over";

export interface CallStatus {
  icon: string;
  tone: string;
  label: string;
}

const RUNNING: CallStatus = { icon: "loading", tone: "running", label: "running" };
const FAILED: CallStatus = { icon: "close", tone: "failed", label: "failed" };
const DONE: CallStatus = { icon: "check", tone: "ok", label: "done" };
const JOB_STATUSES: Record<JobInfo["status"], CallStatus> = {
  pending: RUNNING,
  running: RUNNING,
  completed: DONE,
  failed: FAILED,
  stopped: { icon: "circle-slash", tone: "denied", label: "stopped" },
};
/** The list of jobs is bounded, so the outcome of a very old one is no longer known. */
const FORGOTTEN_JOB: CallStatus = { icon: "circle-large", tone: "", label: "ended" };

/** A call that has started a job ends at once, so its tile shows the status of that job. */
export function statusOf({ end }: ToolCall, turnStatus: TurnStatus, job?: JobInfo): CallStatus {
  if (!end && turnStatus === "over") {
    return { icon: "debug-disconnect", tone: "denied", label: "interrupted" };
  }
  if (!end && turnStatus === "waiting") return { icon: "bell", tone: "denied", label: "waiting" };
  if (!end) return RUNNING;
  if (end.job_id) return job ? JOB_STATUSES[job.status] : FORGOTTEN_JOB;
  if (end.status === "denied") return { icon: "circle-slash", tone: "denied", label: "not run" };
  if (end.status === "error" || end.exit_code) return FAILED;
  return DONE;
}
