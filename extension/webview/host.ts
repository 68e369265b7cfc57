import type { FromPanel } from "../src/messages";

declare function acquireVsCodeApi(): { postMessage(message: FromPanel): void };

const api = acquireVsCodeApi();

export function tell(message: FromPanel): void {
  api.postMessage(message);
}
