"""The `creor` command. Each subcommand imports what it needs when it runs, to start quickly."""

import io
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from creor import __version__
from creor.cli import flags
from creor.util.start_up import (
    after_large_imports,
    before_large_imports,
    skip_needless_work,
    start_draft_worker_early,
)

app = typer.Typer(
    help="A coding agent that shows what it will do, changes nothing else, and can take it back.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
Json = Annotated[bool, typer.Option("--json", help="Print JSON, one value a line.")]
Remove = Annotated[str | None, typer.Option(metavar="ID", help="Remove this entry.")]
SkipConflicts = Annotated[
    bool, typer.Option("--skip-conflicts", help="Leave conflicting files as they are, and go on.")
]


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"creor {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def _remote_target(host: str | None, context: typer.Context) -> str | None:
    """Return the --host to connect to, or None if the command is to run in this process.

    The other machine gets the same command line, --host included. There, `attend` has put the
    `RemoteInvocation` into `context.obj`.
    """
    return None if context.obj else host


def _hand_over_if_remote(host: str | None, context: typer.Context) -> None:
    """With --host, run the command on the other machine, and exit with its status."""
    target = _remote_target(host, context)
    if target is not None:
        from creor.cli.remote.local_end import run_remotely

        raise typer.Exit(run_remotely(target))


@app.command(hidden=True)
def attend() -> None:
    """Run a command for another machine. --host starts this through SSH."""
    from creor.cli.remote.remote_end import accept_invocation

    invocation = accept_invocation()
    app(invocation.arguments, prog_name="creor", obj=invocation)


@app.command()
def serve(
    context: typer.Context,
    stdio: Annotated[bool, typer.Option("--stdio", help="Use stdio, the only transport.")] = True,
    host: flags.RemoteHost = None,
) -> None:
    """Run the language server on stdio."""
    target = _remote_target(host, context)
    if target is not None:
        from creor.cli.remote.local_end import serve_remotely

        raise typer.Exit(serve_remotely(target))
    before_large_imports()  # The server knows when its imports are done.
    from creor.lsp.server import serve as run

    run()


@app.command()
def acp() -> None:
    """Serve the Agent Client Protocol on stdio, for Zed and JetBrains."""
    from creor.acp.server import serve as run

    run()


@app.command("exec")
def exec_(
    context: typer.Context,
    prompt: Annotated[str, typer.Argument(help="Without one, or with -, stdin is read.")] = "-",
    json: Json = False,
    model: Annotated[
        str | None, typer.Option(metavar="PROVIDER/MODEL", help="Use this model.")
    ] = None,
    effort: flags.Effort = None,
    mode: flags.Mode = "agent",
    use_spec: Annotated[bool, typer.Option("--use-spec", help="The same as --mode spec.")] = False,
    spec_model: Annotated[
        str | None, typer.Option(metavar="PROVIDER/MODEL", help="Use Spec mode, with this model.")
    ] = None,
    search: Annotated[
        bool, typer.Option("--search", help="Offer the model the `websearch` tool.")
    ] = False,
    draft: Annotated[
        bool | None,
        typer.Option(
            "--draft/--no-draft",
            help="Work on a private view of the folder. `creor drafts` applies it.",
            show_default=False,
        ),
    ] = None,
    auto: flags.Auto = None,
    full_auto: flags.FullAuto = False,
    sandbox: flags.Sandbox = None,
    yolo: flags.Yolo = False,
    allow_host: flags.AllowHost = None,
    ask_for_approval: Annotated[
        Literal["never", "on-request"],
        typer.Option(help="With on-request, Creor asks for approvals on the terminal."),
    ] = "never",
    trust: flags.TrustForRun = False,
    enabled_tools: Annotated[
        str | None, typer.Option(metavar="A,B", help="Offer the model only these tools.")
    ] = None,
    disabled_tools: Annotated[str, typer.Option(metavar="A,B", help="Withhold these tools.")] = "",
    list_tools: Annotated[
        bool, typer.Option("--list-tools", help="List the tools, and run no turn.")
    ] = False,
    continue_: Annotated[
        bool, typer.Option("--continue", help="Continue the last session.")
    ] = False,
    resume: Annotated[str | None, typer.Option(metavar="ID", help="Continue this session.")] = None,
    max_turns: Annotated[
        int, typer.Option(min=1, help="Stop after this many requests to the model.")
    ] = 500,
    host: flags.RemoteHost = None,
) -> None:
    """Run one unattended turn in the current folder."""
    asks_on_terminal = ask_for_approval == "on-request"
    target = _remote_target(host, context)
    if target is not None:
        from creor.cli.remote.local_end import run_remotely
        from creor.cli.terminal import open_terminal, read_prompt

        prompt_text = None if list_tools else read_prompt(prompt)
        terminal = open_terminal() if asks_on_terminal else None
        raise typer.Exit(run_remotely(target, prompt_text, terminal))

    if draft:
        start_draft_worker_early()
    before_large_imports()
    from creor.agent.state.permissions import Trust
    from creor.agent.state.session_options import SessionOptions
    from creor.cli import unattended

    after_large_imports()
    if use_spec or spec_model:
        if mode not in ("agent", "spec"):
            raise typer.BadParameter(f"Spec mode contradicts --mode {mode}. Give one of them.")
        mode = "spec"
    settings = flags.settings_for(mode, auto=auto, full_auto=full_auto, sandbox=sandbox, yolo=yolo)
    chosen = {"model": model, "effort": effort, "spec_model": spec_model, "draft": draft}
    options = SessionOptions(
        settings=settings.model_copy(update=chosen),
        trust=Trust(for_this_run=trust),
        tools=unattended.tool_filter(enabled_tools, disabled_tools, allows_search=search),
        max_requests=max_turns,
        allowed_hosts=flags.host_patterns(allow_host),
        draft_sets_policy=auto not in ("read-only", "low"),
    )
    remote_input = None
    if context.obj:  # This process runs the command for another machine.
        from creor.cli.remote.remote_end import watch_connection

        prompt = context.obj.prompt
        remote_input = watch_connection()
    run = unattended.UnattendedRun(
        options=options,
        as_json=json,
        asks_on_terminal=asks_on_terminal,
        continues_last_session=continue_,
        resumed_session_id=resume,
        remote_input=remote_input,
    )
    if list_tools:
        import asyncio

        asyncio.run(unattended.list_tools(run))
        return
    raise typer.Exit(unattended.execute(prompt, run))


@app.command()
def drafts(
    context: typer.Context,
    action: Annotated[
        Literal["diff", "apply", "discard", "branch", "shell"] | None,
        typer.Argument(help="Without one, the drafts are listed.", case_sensitive=False),
    ] = None,
    draft_id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="The default is the latest draft.")
    ] = None,
    json: Json = False,
    host: flags.RemoteHost = None,
) -> None:
    """List this folder's drafts; or show, apply, discard, branch or open a shell in one."""
    if json and action:
        raise typer.BadParameter("--json is for the list, so it takes no action.")
    if host and action == "shell":
        raise typer.BadParameter("Log in to that machine, and run `creor drafts shell` there.")
    _hand_over_if_remote(host, context)
    if action in ("diff", "apply", "branch"):
        start_draft_worker_early()
    from creor.cli import drafts

    if action is None:
        drafts.show_list(as_json=json)
    elif action == "shell":
        raise typer.Exit(drafts.open_shell(draft_id))
    else:
        drafts.act(action, draft_id)


@app.command()
def memory(remove: Remove = None) -> None:
    """List or remove the notes that the agent keeps for this folder."""
    from creor.cli.stored_items import show_entries

    show_entries("memory", remove)


@app.command()
def schedules(remove: Remove = None) -> None:
    """List or remove this folder's scheduled prompts."""
    from creor.cli.stored_items import show_entries

    show_entries("schedules", remove)


@app.command()
def plugins(
    enable: Annotated[
        str | None, typer.Option(metavar="NAME", help="Enable this plugin, as it is now.")
    ] = None,
    disable: Annotated[
        str | None, typer.Option(metavar="NAME", help="Disable this plugin.")
    ] = None,
) -> None:
    """List, enable or disable plugins for this folder."""
    from creor.cli.stored_items import manage_plugins

    manage_plugins(enable, disable)


@app.command()
def sessions(
    context: typer.Context,
    search: Annotated[
        str, typer.Option(metavar="WORDS", help="List only the sessions that hold these words.")
    ] = "",
    export: Annotated[
        str | None, typer.Option(metavar="ID", help="Print this session as Markdown.")
    ] = None,
    rename: Annotated[
        tuple[str, str] | None, typer.Option(metavar="ID TITLE", help="Give a session a new title.")
    ] = None,
    delete: Annotated[str | None, typer.Option(metavar="ID", help="Delete this session.")] = None,
    json: Json = False,
    host: flags.RemoteHost = None,
) -> None:
    """List this folder's sessions, newest first; or export, rename or delete one."""
    _hand_over_if_remote(host, context)
    from creor.cli import sessions

    actions = [search or None, export, rename, delete]
    if sum(action is not None for action in actions) > 1:
        raise typer.BadParameter("Give one of --search, --export, --rename and --delete.")
    if export is not None:
        sessions.export(export)
    elif rename:
        sessions.current_sessions().rename(*rename)
    elif delete is not None:
        sessions.current_sessions().delete(delete)
    else:
        sessions.list_sessions(search, as_json=json)


@app.command()
def models() -> None:
    """List the models of each provider that is set up."""
    from creor.cli.models import list_models

    list_models()


@app.command()
def download(
    model: Annotated[str, typer.Argument(help="local/OWNER/REPOSITORY/FILE.gguf")] = "",
) -> None:
    """Get a model to run on this machine. The default one is 2.7 GB."""
    from creor.cli.models import download_model

    download_model(model)


@app.command()
def undo(
    context: typer.Context,
    to: Annotated[
        str | None, typer.Option(metavar="N", help="Rewind to before message N of --list.")
    ] = None,
    only: Annotated[
        Literal["files", "conversation"] | None,
        typer.Option(help="With --to, rewind only this. The default is both."),
    ] = None,
    session: Annotated[
        str | None, typer.Option(metavar="ID", help="Use this session instead of the last one.")
    ] = None,
    list_: Annotated[bool, typer.Option("--list", help="List the session's messages.")] = False,
    skip_conflicts: SkipConflicts = False,
    json: Json = False,
    host: flags.RemoteHost = None,
) -> None:
    """Take back the last turn's file changes, or rewind to an earlier message."""
    _hand_over_if_remote(host, context)
    from creor.cli import history

    if list_:
        history.list_messages(session, json)
    elif to:
        history.rewind(session, to, only, skip_conflicts, json)
    elif only or session:
        raise typer.BadParameter("--only and --session go with --to.")
    else:
        history.replay(True, skip_conflicts, json)


@app.command()
def redo(
    context: typer.Context,
    skip_conflicts: SkipConflicts = False,
    json: Json = False,
    host: flags.RemoteHost = None,
) -> None:
    """Restore the file changes that the last undo took back."""
    _hand_over_if_remote(host, context)
    from creor.cli import history

    history.replay(False, skip_conflicts, json)


@app.command()
def recover(
    context: typer.Context,
    number: Annotated[
        int | None, typer.Argument(help="The version to bring back. Without it, list them.")
    ] = None,
    path: Annotated[Path | None, typer.Option(help="List only this file or folder.")] = None,
    print_: Annotated[
        bool, typer.Option("--print", help="Print the version, and change no file.")
    ] = False,
    json: Json = False,
    host: flags.RemoteHost = None,
) -> None:
    """List or bring back the versions of files that an undo deleted or overwrote."""
    _hand_over_if_remote(host, context)
    from creor.cli import history

    if number is None and print_:
        raise typer.BadParameter("--print needs the number of a version.")
    if number is not None and (path or json):
        raise typer.BadParameter("--path and --json are for the list, so they take no number.")
    if number is None:
        history.list_saved_versions(path, json)
    else:
        history.recover(number, only_print=print_)


@app.command()
def trust(
    revoke: Annotated[bool, typer.Option("--revoke", help="Stop trusting this folder.")] = False,
) -> None:
    """Let this folder's creor.json permit things, until what it permits changes."""
    from creor.cli import permissions

    permissions.trust(revoke=revoke)


@app.command()
def explain(
    tool: str,
    target: Annotated[str, typer.Argument(help="A path, a command, a URL or a name.")] = "",
    trust: flags.TrustForRun = False,
    mode: flags.Mode = "agent",
    auto: flags.Auto = None,
    sandbox: flags.Sandbox = None,
    yolo: flags.Yolo = False,
) -> None:
    """Print allow, ask or deny for one call, and the rule that decides. Nothing is run."""
    from creor.cli import permissions

    settings = flags.settings_for(mode, auto=auto, sandbox=sandbox, yolo=yolo)
    permissions.explain(tool, target, settings=settings, trust=trust)


@app.command()
def config(
    diff: Annotated[
        bool, typer.Option("--diff", help="Print only what differs from the defaults.")
    ] = False,
    trust: flags.TrustForRun = False,
) -> None:
    """Print the settings in force in this folder."""
    from creor.cli.config import show_config

    show_config(only_changes=diff, trust=trust)


@app.command()
def grants(
    revoke: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Revoke this grant, or `all` of them.")
    ] = None,
) -> None:
    """List or revoke what "always allow" has remembered for this folder."""
    from creor.cli import permissions

    permissions.grants(revoke or [])


@app.command()
def embeddings(
    source: Annotated[
        Path | None,
        typer.Option(
            "--from", metavar="FOLDER", help="Install from this copy of the model's repository."
        ),
    ] = None,
) -> None:
    """Get the model (24 MB) that lets codesearch rank by meaning too."""
    from creor.config.home import find_home
    from creor.intel.search.model_files import install

    print(f"The model is in {install(find_home(), source)}.")


@app.command()
def doctor(
    install: Annotated[
        bool, typer.Option("--install", help="First install gopls or rust-analyzer, if needed.")
    ] = False,
) -> None:
    """Check the settings, the model, the sandbox and the programs that Creor uses."""
    from creor.cli.doctor import report

    raise typer.Exit(report(install=install))


def main() -> None:
    skip_needless_work()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        app(prog_name="creor")
    except Exception as error:
        from creor.cli.terminal import printable
        from creor.protocol.base import ConfigError, CreorError, describe_error

        if not isinstance(error, CreorError | OSError):
            raise
        print(printable(f"creor: {describe_error(error)}"), file=sys.stderr)
        # Status 2 means that the command line or the set-up is wrong.
        sys.exit(2 if isinstance(error, ConfigError) else 1)
