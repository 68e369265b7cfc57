"""`creor drafts`, which lists the current folder's drafts and acts on one."""

import asyncio
import os
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from typing import Literal

from creor.agent.drafting import applying
from creor.agent.drafting.listing import list_drafts
from creor.agent.drafting.process import DraftProcess, opened
from creor.agent.state.project import Project
from creor.cli.current_folder import current_root
from creor.cli.terminal import diff_heading, json_line, printable
from creor.config.home import Home, find_home
from creor.protocol.base import CreorError
from creor.sessions.store import SessionStore
from creor.util.repository import repository_top
from creor.util.tasks import run_uninterrupted
from creor.workspace.changes.diffs import diff_of, hunks_text
from creor.workspace.drafts.draft import Draft
from creor.workspace.drafts.patch import as_git_patch
from creor.workspace.drafts.store import DraftStore

Action = Literal["diff", "apply", "discard", "branch"]


def show_list(*, as_json: bool) -> None:
    home = find_home()
    root = _workspace(home)
    listed = list_drafts(DraftStore(home, root), SessionStore(home, root))
    for draft in listed:
        print(json_line(draft) if as_json else printable(draft.describe()))
    if not listed and not as_json:
        print("There are no drafts in this folder.", file=sys.stderr)


def act(action: Action, draft_id: str | None) -> None:
    asyncio.run(_act(action, draft_id))


def open_shell(draft_id: str | None) -> int:
    """Run the user's own shell in a draft, with no sandbox, and return its exit status."""
    home = find_home()
    root = _workspace(home)
    stored = DraftStore(home, root).find(draft_id)
    draft = Draft(stored, root, home)
    shell = os.environ.get("SHELL") or os.environ.get("COMSPEC") or "/bin/sh"
    print(f"This shell works in the draft {stored.id}. Leave it with `exit`.", file=sys.stderr)
    for warning in draft.warnings():
        print(printable(warning), file=sys.stderr)
    with closing(draft), stored.in_use(by_shell=True):
        draft.refresh()
        stored.update(summary=None)
        environment = draft.with_users_hooks(os.environ | {"CREOR_DRAFT": stored.id})
        process = subprocess.Popen([shell], cwd=draft.root, env=environment)
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the shell.
        status = process.wait()
        draft.refresh()  # This notes the bases of what the shell has written.
        stored.update(summary=None)
    if not stored.exists():
        print("The draft was discarded meanwhile, with what you did in it.", file=sys.stderr)
    return status


def _workspace(home: Home) -> Path:
    """Return the current folder, or else the nearest one above it that has drafts."""
    current = current_root()
    top = repository_top(current) or current
    for folder in (current, *current.parents):
        if folder.is_relative_to(top) and DraftStore(home, folder).listed():
            return folder
    return current


async def _act(action: Action, draft_id: str | None) -> None:
    home = find_home()
    project = Project(_workspace(home), home)
    try:
        stored = project.drafts.find(draft_id)
        if action == "discard":
            await applying.discard(project, stored)
            print(f"The draft {stored.id} is discarded. Your files are as they were.")
            return
        async with opened(project, stored) as draft:
            if action == "diff":
                await _print_diff(project, draft)
            elif action == "apply":
                await run_uninterrupted(_apply(project, draft))  # What lands is also reported.
            else:
                await _make_branch(project, draft)
    finally:
        await project.close()


async def _print_diff(project: Project, draft: DraftProcess) -> None:
    """The patch alone goes to stdout, so that it can be piped to `git apply`."""
    contents = await draft.contents()
    hooks = [
        each for each in contents.reviewable if each.path.is_relative_to(project.root / ".git")
    ]
    files = [each for each in contents.reviewable if each not in hooks]
    patch = await asyncio.to_thread(as_git_patch, files, project.root)
    if sys.stdout.isatty():
        print(printable(patch.decode(errors="replace")), end="", flush=True)
    else:
        sys.stdout.buffer.write(patch)
        sys.stdout.flush()
    for hook in hooks:  # A patch cannot hold one of git's own files.
        diff = diff_of(hook, project.root)
        print(printable(f"{diff_heading(diff)}\n{hunks_text(diff.hunks)}"), file=sys.stderr)
    for line in contents.summary.evidence():
        print(printable(line), file=sys.stderr)


async def _apply(project: Project, draft: DraftProcess) -> None:
    await project.lander.recover()
    contents = await draft.contents()
    if not contents.reviewable and not contents.summary.is_empty:
        raise CreorError(
            " ".join(["The draft has no files to apply.", *contents.summary.evidence()])
        )
    application = await applying.apply(project, draft, contents, contents.reviewable)
    print(printable(application.describe()))
    protected = {file.path for file in contents.summary.files if file.is_protected}
    for file in application.files:
        flag = "  (protected: it controls what runs)" if file.name in protected else ""
        print(printable(f"  {file.describe()}{flag}"))
    if application.remaining.is_empty and not application.has_open_shell:
        await asyncio.to_thread(draft.stored.discard)


async def _make_branch(project: Project, draft: DraftProcess) -> None:
    print(printable(await applying.make_branch(project, draft)))
    if (await draft.contents()).summary.is_empty and not draft.stored.has_open_shell():
        await asyncio.to_thread(draft.stored.discard)
