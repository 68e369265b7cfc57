"""The `git-secret-scanner` tool, which looks for secrets in the staged changes."""

from creor.gate.commits import Commit
from creor.protocol.effects import Effect
from creor.tools.base import Context, Params, ReadingTool
from creor.tools.result import Result
from creor.util.text import plural
from creor.workspace.files.workspace import Workspace
from creor.workspace.git.commit_content import added_lines
from creor.workspace.git.secret_scan import scan


class SecretScanner(ReadingTool[Params]):
    name = "git-secret-scanner"
    title = "Scan for secrets"
    description = "Look for keys and passwords in the changes that are staged in git."
    limits = "It lists up to 50 findings."
    params = Params

    def effects(self, params: Params, workspace: Workspace) -> list[Effect]:
        return []

    async def run(self, params: Params, context: Context) -> Result:
        root = context.workspace.root
        added = await added_lines(Commit(folders=[root]), root)
        findings = await scan(added)
        if findings:
            return Result(findings.text(), plural(len(findings.lines), "finding"))
        return Result(f"No secrets in {plural(len(added), 'staged file')}.", "nothing found")
