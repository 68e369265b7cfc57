// Lends the models of VS Code's Language Model API, such as Copilot's, to the backend.
import * as vscode from "vscode";
import { errorMessage } from "../shared/errorMessage";
import type * as wire from "../wire.generated";

/** The backend sends messages and tools in the format of Anthropic's Messages API. */
type Block =
  | { type: "text"; text: string }
  | { type: "image"; source: { media_type: string; data: string } }
  | { type: "tool_use"; id: string; name: string; input: object }
  | { type: "tool_result"; tool_use_id: string; content: Block[] };

interface Message {
  role: string;
  content: Block[];
}

interface Tool {
  name: string;
  description: string;
  input_schema: object;
}

/** The keys are the codes of VS Code's `LanguageModelError`. */
const FAILURE_KINDS: Record<string, wire.EditorFailure["kind"]> = {
  NoPermissions: "setup",
  NotFound: "setup",
  Blocked: "refused",
};
const JUSTIFICATION = "Creor sends this model your chat and the code that the agent reads.";

const nameOf = (model: vscode.LanguageModelChat) => `${model.vendor}/${model.id}`;

export async function editorModels(): Promise<wire.EditorModelList> {
  const available = await vscode.lm.selectChatModels();
  const models = available.map((model) => ({
    id: nameOf(model),
    name: model.name,
    context_tokens: model.maxInputTokens,
  }));
  // The first model becomes the default, so the one with the largest context leads.
  return { models: models.sort((left, right) => right.context_tokens - left.context_tokens) };
}

function toPart(block: Block): vscode.LanguageModelInputPart {
  switch (block.type) {
    case "text":
      return new vscode.LanguageModelTextPart(block.text);
    case "image":
      return vscode.LanguageModelDataPart.image(
        Buffer.from(block.source.data, "base64"),
        block.source.media_type,
      );
    case "tool_use":
      return new vscode.LanguageModelToolCallPart(block.id, block.name, block.input);
    case "tool_result":
      return new vscode.LanguageModelToolResultPart(block.tool_use_id, block.content.map(toPart));
  }
}

/** Splits a message in two, since Copilot takes tool results only in a message with nothing else. */
function toMessages({ role, content }: Message): vscode.LanguageModelChatMessage[] {
  const { User, Assistant } = vscode.LanguageModelChatMessageRole;
  const sender = role === "user" ? User : Assistant;
  const toolResults = content.filter((block) => block.type === "tool_result");
  const otherBlocks = content.filter((block) => block.type !== "tool_result");
  return [toolResults, otherBlocks]
    .filter((blocks) => blocks.length)
    .map((blocks) => new vscode.LanguageModelChatMessage(sender, blocks.map(toPart)));
}

function toTool({ name, description, input_schema }: Tool): vscode.LanguageModelChatTool {
  return { name, description, inputSchema: input_schema };
}

function toFailure(error: unknown): wire.EditorFailure {
  const message = errorMessage(error);
  if (!(error instanceof vscode.LanguageModelError)) return { kind: "other", message };
  return { kind: FAILURE_KINDS[error.code] ?? "other", message };
}

async function findModel(name: string): Promise<vscode.LanguageModelChat> {
  const available = await vscode.lm.selectChatModels();
  const model = available.find((candidate) => nameOf(candidate) === name);
  if (model) return model;
  throw vscode.LanguageModelError.NotFound(`VS Code no longer offers ${name}. Choose another model.`);
}

/** Streams the reply's text to `onText`, and returns its tool calls or its failure. */
export async function askEditorModel(
  { request }: wire.ModelRequestParams,
  onText: (text: string) => Promise<void>,
  token: vscode.CancellationToken,
): Promise<wire.EditorReply> {
  try {
    const model = await findModel(request.model);
    const messages = [
      vscode.LanguageModelChatMessage.User(request.system), // The API has no system role.
      ...(request.messages as unknown as Message[]).flatMap(toMessages),
    ];
    const tools = (request.tools as unknown as Tool[]).map(toTool);
    const response = await model.sendRequest(messages, { tools, justification: JUSTIFICATION }, token);
    const calls: wire.EditorCall[] = [];
    for await (const part of response.stream) {
      if (part instanceof vscode.LanguageModelTextPart) await onText(part.value);
      if (part instanceof vscode.LanguageModelToolCallPart) {
        calls.push({ id: part.callId, name: part.name, input: part.input });
      }
    }
    return { calls };
  } catch (error) {
    return { failure: toFailure(error) };
  }
}
