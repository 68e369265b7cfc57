// A small language server that answers requests for diagnostics with the project's own ESLint.
// It stays running, because loading ESLint and its plugins takes seconds.
const { createRequire } = require("node:module");
const { join } = require("node:path");
const { fileURLToPath } = require("node:url");

const { ESLint } = createRequire(join(process.cwd(), "package.json"))("eslint");
const eslint = new ESLint();
const texts = new Map();
// A plugin that prints would corrupt the messages on stdout.
console.log = console.info = console.debug = console.error;

async function diagnose(uri) {
  const filePath = fileURLToPath(uri);
  const [result] = await eslint.lintText(texts.get(uri), { filePath, warnIgnored: false });
  // A message without a rule is a syntax error, which the file's language server reports.
  const messages = (result?.messages ?? []).filter((message) => message.ruleId);
  return messages.map((message) => ({
    range: { start: { line: (message.line || 1) - 1, character: (message.column || 1) - 1 } },
    severity: message.severity === 2 ? 1 : 2,
    code: message.ruleId,
    message: message.message,
  }));
}

async function handle({ method, params }) {
  const uri = params?.textDocument?.uri;
  if (method === "initialize") return { capabilities: { diagnosticProvider: {} } };
  if (method === "textDocument/diagnostic") return { items: await diagnose(uri) };
  if (method === "textDocument/didOpen") texts.set(uri, params.textDocument.text);
  if (method === "textDocument/didChange") texts.set(uri, params.contentChanges[0].text);
  if (method === "textDocument/didClose") texts.delete(uri);
  return null;
}

async function answer(message) {
  const outcome = await handle(message).then(
    (result) => ({ result }),
    (error) => ({ error: { code: -32603, message: String(error.message).split("\n")[0] } }),
  );
  if (message.id === undefined) return;
  const body = JSON.stringify({ jsonrpc: "2.0", id: message.id, ...outcome });
  process.stdout.write(`Content-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`);
}

async function serve() {
  let input = Buffer.alloc(0);
  for await (const chunk of process.stdin) {
    input = Buffer.concat([input, chunk]);
    while (input.includes("\r\n\r\n")) {
      const start = input.indexOf("\r\n\r\n") + 4;
      const end = start + Number(/\d+/.exec(input.toString("ascii", 0, start))[0]);
      if (input.length < end) break;
      await answer(JSON.parse(input.toString("utf8", start, end)));
      input = input.subarray(end);
    }
  }
}

void serve();
