// Says in a new chat that no sandbox works, and how to get one.
import type { PanelState } from "../src/shared/state";
import { runCommand } from "./host";
import { Markdown } from "./Markdown";
import { Banner, Button } from "./widgets";

/** The problem may end with an indented command. As a shell block, that gets buttons to use it. */
function withShellBlock(problem: string): string {
  return problem.replace(/^ {4}(.+)$/m, "```sh\n$1\n```");
}

export function SandboxProblem({ sandbox, sandbox_problem }: NonNullable<PanelState["session"]>) {
  if (!sandbox_problem || sandbox === "danger-full-access") return null;
  return (
    <Banner level="warning">
      <Markdown text={`Commands would run unsandboxed. ${withShellBlock(sandbox_problem)}`} />
      <div class="buttons">
        <Button onClick={() => runCommand("restart")}>Restart and check again</Button>
      </div>
    </Banner>
  );
}
