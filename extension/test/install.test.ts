import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import * as path from "node:path";
import { test, type TestContext } from "node:test";
import { EXE_SUFFIX } from "../src/backend/install/pythons";
import { downloadUv } from "../src/backend/install/uv";
import { findRipgrep } from "../src/backend/ripgrep";

function temporaryFolder(context: TestContext): string {
  const folder = mkdtempSync(path.join(tmpdir(), "creor-test-"));
  context.after(() => rmSync(folder, { recursive: true }));
  return folder;
}

const FAILED_DOWNLOADS = [
  { status: 200, message: /wrong checksum/ },
  { status: 403, message: /could not be downloaded from 127\.0\.0\.1.* answered 403/ },
];
for (const { status, message } of FAILED_DOWNLOADS) {
  void test(`a page with status ${status} in place of uv is reported, and not kept`, async (context) => {
    const server = createServer((_request, response) => response.writeHead(status).end("Sign in first."));
    await once(server.listen(0, "127.0.0.1"), "listening");
    context.after(() => server.close());
    const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/uv.whl`;
    const folder = temporaryFolder(context);
    const download = downloadUv({ url, sha256: "0".repeat(64) }, path.join(folder, "uv"), { report() {} });
    await assert.rejects(download, message);
    assert.deepEqual(readdirSync(folder), []);
  });
}

const RIPGREP_FOLDERS = [
  "node_modules/@vscode/ripgrep/bin",
  `node_modules/@vscode/ripgrep-universal/bin/${process.platform}-${process.arch}`,
  `node_modules.asar.unpacked/@vscode/ripgrep-universal/bin/${process.platform}-${process.arch}`,
];
for (const folder of RIPGREP_FOLDERS) {
  void test(`ripgrep is found in ${folder}`, (context) => {
    const appRoot = temporaryFolder(context);
    assert.equal(findRipgrep(appRoot), undefined);
    const program = path.join(appRoot, folder, `rg${EXE_SUFFIX}`);
    mkdirSync(path.dirname(program), { recursive: true });
    writeFileSync(program, "");
    assert.equal(findRipgrep(appRoot), program);
  });
}
