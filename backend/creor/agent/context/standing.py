"""Tells the model where it stands: its policy, what the sandbox allows, and who can be asked."""

import sys

from creor.agent.state.permissions import Permissions
from creor.gate.hosts import allowed_hosts
from creor.gate.state import SANDBOXED_COMMANDS
from creor.gate.verdicts import Gate
from creor.protocol.settings import MEANINGS

_MAX_NAMES = 20
_NOBODY = (
    "Nobody can be asked in this run. Whatever needs approval is refused at once, and the refusal "
    "names the flag or rule that would allow it. Do the rest, and report that."
)
_SOMEBODY = "The user can be asked. Each approval interrupts them, so need as few as you can."
_PROTECTED = (
    "Protected paths, whose change always needs approval: creor.json, .mcp.json, .vscode/, "
    "*.code-workspace, .creor/{agents,commands,plugins,rules,skills}, "
    ".claude/{agents,commands,skills}, .agents/skills, .git/hooks, and git settings that can run "
    "a program. Branches, remotes and user.name are free."
)
_PROTECTED_IN_A_DRAFT = (
    "A git setting that can run a program always needs approval. Changes to creor.json, rules and "
    "skills take effect only once the user has applied them."
)
_DRAFT = (
    "You work in a draft: a private view of the workspace, with everything installed. Nothing that "
    "you change there reaches the user's files until they review and apply it, after your turn. So "
    "finish the whole task, and run its tests and build last, each by itself: the review shows "
    "their exit codes. "
    "Delete your scratch files."
)
OUT_OF_THE_DRAFT = (
    "You now work on the user's real files, in {root}, and no longer in a draft. "
    "Changes that the user has not applied are not there."
)
_ASKING_FIRST = (
    "If you know that a command needs more, ask in the same call, before it runs: "
    "`writable_paths`, `hosts`, or `unsandboxed` for the user's credentials (a push to a forge, "
    "gh, docker)."
)


def describe_standing(permissions: Permissions, *, can_ask: bool, sandbox_works: bool) -> str:
    gate = permissions.gate
    policy = gate.policy
    lines = [f"Policy: {policy}. {MEANINGS['policy'][policy]}."]
    if SANDBOXED_COMMANDS in gate.grants:
        lines.append("The user has allowed all sandboxed commands.")
    lines.append(_SOMEBODY if can_ask else _NOBODY)
    if policy != "bypass":
        lines.append(_PROTECTED_IN_A_DRAFT if gate.works_unasked else _PROTECTED)
    if sandbox_works and gate.sandbox_mode != "danger-full-access":
        lines += [_describe_files(permissions), _describe_network(permissions), _ASKING_FIRST]
    else:
        lines.append("There is no sandbox: commands run with all the user's rights. Take care.")
    return "\n".join(lines)


def describe_draft(gate: Gate) -> str:
    """Return what the model must know of its draft, or "" if it works on the real files."""
    if not gate.in_draft:
        return ""
    if gate.places.clone:
        return f"{_DRAFT} The draft is a copy of the workspace. Use paths relative to its root."
    return f"{_DRAFT} Rename a folder with `mv`, since `git mv` cannot do that here."


def _describe_files(permissions: Permissions) -> str:
    gate = permissions.gate
    places = []
    if gate.sandbox_mode != "read-only":
        opened = sorted(map(str, permissions.sandbox_exceptions.paths))
        places = ["the workspace", "package caches", *gate.config.writable_roots, *opened]
    temporary = "$TMPDIR" if sys.platform == "darwin" else "/tmp"
    places.append(
        f"a {temporary} of this chat's own, which the file tools share and which ends with it"
    )
    return (
        "Sandbox: commands read all but credentials and denied files. "
        f"They write only in {_join(places)}."
    )


def _describe_network(permissions: Permissions) -> str:
    gate = permissions.gate
    if gate.config.network == "deny":
        return "Network: creor.json denies it, so sandbox.allowed_hosts does not apply."
    if gate.has_network or permissions.sandbox_exceptions.network:
        return "Network: commands reach every host, not only sandbox.allowed_hosts."
    return (
        f"Network: HTTP(S) goes through a proxy. sandbox.allowed_hosts: {_hosts(gate)}. Another "
        "host needs approval, which is asked for when a command connects, so just run an install. "
        "`network` is only for a program that ignores proxies. The sandbox has its own localhost: "
        "the user's services are reached only as allowed hosts (localhost:PORT), and a server "
        "that you start is forwarded to the user."
    )


def _hosts(gate: Gate) -> str:
    return _join([str(pattern) for pattern in allowed_hosts(gate)]) or "none"


def _join(names: list[str]) -> str:
    if len(names) > _MAX_NAMES:
        names = [*names[:_MAX_NAMES], f"and {len(names) - _MAX_NAMES} more"]
    return ", ".join(names)
