// Downloads uv, a Python installer, from PyPI, and checks it against a known checksum.
import { createHash, randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, rename, rm, writeFile } from "node:fs/promises";
import * as path from "node:path";
import { EXE_SUFFIX } from "./pythons";
import type { Download } from "./uvRelease";
import { readFromZip } from "./zip";

export interface Progress {
  report(message: string): void;
  signal?: AbortSignal;
}

/** Saves the program from uv's wheel at `target`. Nothing is saved if the checksum differs. */
export async function downloadUv(wheel: Download, target: string, progress: Progress): Promise<void> {
  const archive = await download(wheel.url, progress);
  if (createHash("sha256").update(archive).digest("hex") !== wheel.sha256) {
    throw new Error("The download of uv has the wrong checksum, so it was discarded.");
  }
  const program = await readFromZip(archive, `/scripts/uv${EXE_SUFFIX}`);
  await mkdir(path.dirname(target), { recursive: true });
  // Another window may be doing the same, and must never run half a file.
  const partial = `${target}.${randomUUID()}`;
  try {
    await writeFile(partial, program, { mode: 0o755 });
    if (!existsSync(target)) await rename(partial, target);
  } finally {
    await rm(partial, { force: true });
  }
}

async function download(url: string, progress: Progress): Promise<Buffer> {
  progress.report("Downloading uv.");
  try {
    const response = await fetch(url, { signal: progress.signal });
    if (!response.ok || !response.body) throw new Error(`The server answered ${response.status}.`);
    return await readBody(response.body, progress);
  } catch (cause) {
    throw new Error(`uv could not be downloaded from ${new URL(url).host}. ${reasonOf(cause)}`, { cause });
  }
}

async function readBody(body: ReadableStream<Uint8Array>, progress: Progress): Promise<Buffer> {
  const reader = body.getReader();
  const chunks = [];
  let receivedBytes = 0;
  let reportedMegabytes = 0;
  for (;;) {
    const { done, value } = await reader.read();
    if (done) return Buffer.concat(chunks);
    chunks.push(value);
    receivedBytes += value.length;
    const megabytes = Math.floor(receivedBytes / 1e6);
    if (megabytes > reportedMegabytes) progress.report(`Downloading uv: ${megabytes} MB.`);
    reportedMegabytes = megabytes;
  }
}

/** `fetch` says only that it failed, and keeps the reason in the error's cause. */
function reasonOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  return error.cause ? reasonOf(error.cause) : error.message;
}
