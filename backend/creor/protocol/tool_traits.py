"""The table of built-in tools. Each tool declares its traits here, and nowhere else.

The table lies below the tools themselves because the rules, the flags and `creor.json` need the
traits without the cost of importing any tool. CONTRIBUTING.md shows how to add one.
"""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal

Category = Literal["file", "shell", "code", "web", "planning", "mcp"]
PatternKind = Literal["path", "command", "url", "name"]
Activity = Literal["read", "edit", "search", "execute", "fetch", "think", "switch_mode", "other"]

OUTSIDE_PREFIXES = ("mcp__", "plugin_")


class Access(Enum):
    """The most that a tool can do. It decides the default verdict, and what withholds the tool."""

    SESSION = auto()  # It touches only the session, so it is allowed unless a rule names it.
    HARMLESS = auto()  # It is allowed by default, but a `*` rule in creor.json binds it.
    READS = auto()  # It reads files or addresses, and each of them is judged.
    EDITS = auto()  # It changes files, through a change set that the user can review.
    RUNS_COMMANDS = auto()
    CHANGES_WORKSPACE = auto()  # It changes files without a change set.
    ACTS_OUTSIDE = auto()  # It changes something beyond the workspace.

    @property
    def changes_files(self) -> bool:
        """Whether a read-only sandbox withholds the tool."""
        return self in (Access.EDITS, Access.CHANGES_WORKSPACE)

    @property
    def changes_something(self) -> bool:
        """Whether the Plan, Ask and Spec modes and the read-only policy withhold the tool."""
        return self not in (Access.SESSION, Access.HARMLESS, Access.READS)


@dataclass(frozen=True)
class ToolTraits:
    name: str
    implementation: str  # This names the tool's class, below the package `creor.tools`.
    category: Category
    access: Access
    # What the patterns of its rules match. The file and code tools always take paths.
    patterns: PatternKind | None = None
    # The first request carries it. The model loads any other tool with `tool_search`.
    up_front: bool = False
    # Child agents do not get it.
    main_agent_only: bool = False
    # The built-in child agents that only read get it.
    for_exploring: bool = False
    # It may be a member of a batch although it is a planning tool. The other categories all may.
    batchable: bool = False
    # What it does, for editors that show an icon for each call.
    activity: Activity = "other"
    # Other agents' names for it, which flags, rules and calls may use too.
    spellings: tuple[str, ...] = ()


# The order is that of the first request and of the reference.
# fmt: off
BUILT_IN_TOOLS = (
    ToolTraits("read", "files.read.Read", "file", Access.READS,
               up_front=True, for_exploring=True, activity="read", spellings=("read_file", "view")),
    ToolTraits("write", "files.write.Write", "file", Access.EDITS,
               up_front=True, activity="edit", spellings=("create", "write_file", "create_file")),
    ToolTraits("edit", "files.edit.Edit", "file", Access.EDITS,
               up_front=True, activity="edit", spellings=("str_replace", "edit_file")),
    ToolTraits("glob", "files.glob.Glob", "file", Access.READS,
               up_front=True, for_exploring=True, activity="search"),
    ToolTraits("grep", "files.grep.Grep", "file", Access.READS,
               up_front=True, for_exploring=True, activity="search"),
    ToolTraits("ls", "files.ls.Ls", "file", Access.READS,
               up_front=True, for_exploring=True, activity="read",
               spellings=("list", "list_dir", "list_directory")),
    ToolTraits("multiedit", "files.multiedit.MultiEdit", "file", Access.EDITS, activity="edit"),
    ToolTraits("apply_patch", "files.apply_patch.ApplyPatch", "file", Access.EDITS,
               activity="edit", spellings=("patch",)),
    ToolTraits("notebook_edit", "files.notebook_edit.NotebookEdit", "file", Access.EDITS,
               activity="edit"),
    ToolTraits("find_files", "files.find_files.FindFiles", "file", Access.READS,
               for_exploring=True, activity="search"),
    ToolTraits("external-directory", "files.external_directory.ExternalDirectory", "file",
               Access.READS),

    ToolTraits("bash", "shell.bash.Bash", "shell", Access.RUNS_COMMANDS, patterns="command",
               up_front=True, activity="execute", spellings=("execute", "run_command")),
    ToolTraits("powershell", "shell.powershell.PowerShell", "shell", Access.RUNS_COMMANDS,
               patterns="command", activity="execute"),
    ToolTraits("git-secret-scanner", "shell.secret_scanner.SecretScanner", "shell",
               Access.HARMLESS),

    ToolTraits("lsp", "code.lsp.Lsp", "code", Access.READS,
               up_front=True, for_exploring=True, activity="search"),
    ToolTraits("codesearch", "code.codesearch.CodeSearch", "code", Access.READS,
               for_exploring=True, activity="search"),

    ToolTraits("webfetch", "web.webfetch.WebFetch", "web", Access.READS, patterns="url",
               for_exploring=True, activity="fetch", spellings=("fetch_url", "fetch")),
    ToolTraits("websearch", "web.websearch.WebSearch", "web", Access.READS,
               for_exploring=True, activity="fetch", spellings=("search_web",)),

    ToolTraits("todo", "planning.todo.TodoTool", "planning", Access.SESSION,
               up_front=True, main_agent_only=True, activity="think",
               spellings=("todo_write", "todo_read")),
    ToolTraits("task", "planning.task.Task", "planning", Access.HARMLESS, patterns="name",
               up_front=True, main_agent_only=True, activity="think", spellings=("agent",)),
    ToolTraits("question", "planning.question.QuestionTool", "planning", Access.SESSION,
               up_front=True, main_agent_only=True, spellings=("ask_user", "ask_user_question")),
    ToolTraits("tool_search", "planning.tool_search.ToolSearch", "planning", Access.SESSION,
               up_front=True, for_exploring=True, activity="search"),
    ToolTraits("plan", "planning.plan.Plan", "planning", Access.SESSION,
               main_agent_only=True, activity="switch_mode", spellings=("exit_plan_mode",)),
    ToolTraits("goal", "planning.goal.GoalTool", "planning", Access.SESSION,
               main_agent_only=True, activity="think"),
    ToolTraits("jobs", "planning.jobs.JobsTool", "planning", Access.SESSION),
    ToolTraits("skill", "planning.skill.SkillTool", "planning", Access.HARMLESS, patterns="name",
               for_exploring=True, batchable=True),
    ToolTraits("batch", "planning.batch.Batch", "planning", Access.SESSION, for_exploring=True),
    ToolTraits("artifact", "planning.artifact.Artifact", "planning", Access.SESSION,
               for_exploring=True, batchable=True),
    ToolTraits("memory", "planning.memory.MemoryTool", "planning", Access.HARMLESS,
               main_agent_only=True),
    ToolTraits("cron", "planning.cron.Cron", "planning", Access.ACTS_OUTSIDE, main_agent_only=True),
    ToolTraits("worktree", "planning.worktree.WorktreeTool", "planning", Access.CHANGES_WORKSPACE,
               main_agent_only=True),
    ToolTraits("send_message", "planning.send_message.SendMessage", "planning", Access.SESSION,
               for_exploring=True),
    ToolTraits("notify", "planning.notify.Notify", "planning", Access.SESSION,
               main_agent_only=True),
    ToolTraits("secret_request", "planning.secret_request.SecretRequest", "planning",
               Access.SESSION, main_agent_only=True),
    ToolTraits("sleep", "planning.sleep.Sleep", "planning", Access.SESSION),

    ToolTraits("mcp_resources", "outside.mcp_resources.McpResources", "mcp", Access.READS,
               patterns="name"),
)
# fmt: on

_BY_NAME = {traits.name: traits for traits in BUILT_IN_TOOLS}


def traits_of(tool: str) -> ToolTraits:
    """Return a tool's traits. One that is not in the table is assumed to change things."""
    if tool in _BY_NAME:
        return _BY_NAME[tool]
    return ToolTraits(tool, "", "mcp", Access.ACTS_OUTSIDE)
