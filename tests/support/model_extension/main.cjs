// A model for VS Code's Language Model API: it reads the file that a message ends with, and repeats it.
const vscode = require("vscode");

const MODEL = {
  id: "echo",
  name: "Echo",
  family: "echo",
  version: "1",
  maxInputTokens: 64_000,
  maxOutputTokens: 1000,
  capabilities: { toolCalling: true },
};

async function provideLanguageModelChatResponse(_model, messages, { tools }, progress) {
  const [part] = messages.at(-1).content;
  if (part instanceof vscode.LanguageModelToolResultPart) {
    for (const text of ["It says: ", part.content[0].value])
      progress.report(new vscode.LanguageModelTextPart(text));
    return;
  }
  const { name } = tools.find((tool) => tool.inputSchema.properties.pages);
  const file_path = part.value.split("\n")[0].split(" ").at(-1);
  progress.report(new vscode.LanguageModelToolCallPart("call-1", name, { file_path }));
}

exports.activate = () =>
  vscode.lm.registerLanguageModelChatProvider("scripted", {
    provideLanguageModelChatInformation: () => [MODEL],
    provideLanguageModelChatResponse,
    provideTokenCount: async () => 1,
  });
