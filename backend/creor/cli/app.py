"""The `creor` command. Each subcommand imports what it needs when it runs, to start quickly."""

import atexit
import gc
import io
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from creor import __version__
from creor.cli import flags

app = typer.Typer(
    help="A coding agent that shows what it will do, changes nothing else, and can take it back.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
Json = Annotated[bool, typer.Option("--json", help="Print JSON, one value a line.")]
Remove = Annotated[str | None, typer.Option(metavar="ID")]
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


def _leave_for(host: str | None, context: typer.Context) -> None:
    """`obj` is set where this is the other machine already."""
    if host is not None and not context.obj:
        from creor.cli.remote.near_end import run_there

        raise typer.Exit(run_there(host))


@app.command(hidden=True)
def attend() -> None:
    """What --host runs on the other machine."""
    from creor.cli.remote.far_end import arrive

    order = arrive()
    app(order.arguments, prog_name="creor", obj=order)


@app.command()
def serve(
    context: typer.Context,
    stdio: Annotated[bool, typer.Option("--stdio", help="The only transport.")] = True,
    host: flags.Host = None,
) -> None:
    """Run the language server on stdio."""
    if host is not None and not context.obj:
        from creor.cli.remote.near_end import serve_there

        raise typer.Exit(serve_there(host))
    gc.disable()  # until its imports are done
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
    model: Annotated[str | None, typer.Option(metavar="PROVIDER/MODEL")] = None,
    effort: flags.Effort = None,
    mode: flags.Mode = "agent",
    use_spec: Annotated[bool, typer.Option("--use-spec", help="As --mode spec.")] = False,
    spec_model: Annotated[
        str | None, typer.Option(metavar="PROVIDER/MODEL", help="In Spec mode.")
    ] = None,
    search: Annotated[bool, typer.Option("--search", help="Offer `websearch`.")] = False,
    auto: flags.Auto = None,
    full_auto: flags.FullAuto = False,
    sandbox: flags.Sandbox = None,
    yolo: flags.Yolo = False,
    ask_for_approval: Annotated[
        Literal["never", "on-request"], typer.Option(help="on-request asks on the terminal.")
    ] = "never",
    trust: flags.Trusting = False,
    enabled_tools: Annotated[str | None, typer.Option(metavar="A,B", help="Only these.")] = None,
    disabled_tools: Annotated[str, typer.Option(metavar="A,B", help="Not these.")] = "",
    list_tools: Annotated[bool, typer.Option("--list-tools", help="List them, and end.")] = False,
    continue_: Annotated[bool, typer.Option("--continue", help="In the last session.")] = False,
    resume: Annotated[str | None, typer.Option(metavar="ID", help="In this session.")] = None,
    max_turns: Annotated[int, typer.Option(min=1, help="The most model requests.")] = 500,
    host: flags.Host = None,
) -> None:
    """Run one unattended turn in the current folder."""
    asks = ask_for_approval == "on-request"
    if host is not None and not context.obj:
        from creor.cli.remote.near_end import run_there
        from creor.cli.terminal import open_terminal, read_prompt

        given = None if list_tools else read_prompt(prompt)
        raise typer.Exit(run_there(host, given, open_terminal() if asks else None))
    from creor.agent.session import Options
    from creor.agent.state.permissions import Trust
    from creor.cli import unattended

    if (use_spec or spec_model) and mode not in ("agent", "spec"):
        raise typer.BadParameter(f"Spec mode contradicts --mode {mode}.")
    mode = "spec" if use_spec or spec_model else mode
    chosen = {"model": model, "effort": effort, "spec_model": spec_model}
    options = Options(
        settings=flags.settings_for(mode, auto, full_auto, sandbox, yolo).model_copy(update=chosen),
        trust=Trust(for_this_run=trust),
        tools=unattended.tools_for(enabled_tools, disabled_tools, searches=search),
        max_requests=max_turns,
    )
    answers = None
    if context.obj:
        from creor.cli.remote.far_end import stay_while_connected

        prompt, answers = context.obj.prompt, stay_while_connected()
    run = unattended.UnattendedRun(options, json, asks, continue_, resume, answers)
    if list_tools:
        import asyncio

        return asyncio.run(unattended.list_tools(run))
    raise typer.Exit(unattended.execute(prompt, run))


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
    enable: Annotated[str | None, typer.Option(metavar="NAME", help="As it is now.")] = None,
    disable: Annotated[str | None, typer.Option(metavar="NAME")] = None,
) -> None:
    """List, enable or disable plugins for this folder."""
    from creor.cli.stored_items import manage_plugins

    manage_plugins(enable, disable)


@app.command()
def sessions(
    context: typer.Context,
    search: Annotated[str, typer.Option(metavar="WORDS", help="Only those with these.")] = "",
    export: Annotated[str | None, typer.Option(metavar="ID", help="Print it as Markdown.")] = None,
    rename: Annotated[tuple[str, str] | None, typer.Option(metavar="ID TITLE")] = None,
    delete: Annotated[str | None, typer.Option(metavar="ID")] = None,
    json: Json = False,
    host: flags.Host = None,
) -> None:
    """List this folder's sessions, newest first; or export, rename or delete one."""
    _leave_for(host, context)
    from creor.cli import sessions

    if sum(each is not None for each in (search or None, export, rename, delete)) > 1:
        raise typer.BadParameter("Give one of --search, --export, --rename and --delete.")
    if export is not None:
        sessions.export(export)
    elif rename:
        sessions.here().rename(*rename)
    elif delete is not None:
        sessions.here().delete(delete)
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
        Literal["files", "conversation"] | None, typer.Option(help="With --to; default: both.")
    ] = None,
    session: Annotated[str | None, typer.Option(metavar="ID", help="Default: the last.")] = None,
    list_: Annotated[bool, typer.Option("--list", help="List the session's messages.")] = False,
    skip_conflicts: SkipConflicts = False,
    json: Json = False,
    host: flags.Host = None,
) -> None:
    """Take back the last turn's file changes, or rewind to an earlier message."""
    _leave_for(host, context)
    from creor.cli import history

    if list_:
        history.list_messages(session)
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
    host: flags.Host = None,
) -> None:
    """Restore the file changes that the last undo took back."""
    _leave_for(host, context)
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
    host: flags.Host = None,
) -> None:
    """List or bring back the versions of files that an undo deleted or overwrote."""
    _leave_for(host, context)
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
    revoke: Annotated[bool, typer.Option("--revoke", help="Stop trusting it.")] = False,
) -> None:
    """Let this folder's creor.json permit things, until what it permits changes."""
    from creor.cli import rules

    rules.trust(revoke=revoke)


@app.command()
def explain(
    tool: str,
    target: Annotated[str, typer.Argument(help="A path, a command, a URL or a name.")] = "",
    trust: flags.Trusting = False,
    mode: flags.Mode = "agent",
    auto: flags.Auto = None,
    sandbox: flags.Sandbox = None,
    yolo: flags.Yolo = False,
) -> None:
    """Print allow, ask or deny for one call, and the rule that decides. Nothing is run."""
    from creor.cli import rules

    rules.explain(tool, target, flags.settings_for(mode, auto, False, sandbox, yolo), trust=trust)


@app.command()
def config(
    diff: Annotated[bool, typer.Option("--diff", help="Only what is not the default.")] = False,
    trust: flags.Trusting = False,
) -> None:
    """Print the settings in force in this folder."""
    from creor.cli import rules

    rules.show_config(only_changes=diff, trust=trust)


@app.command()
def grants(
    revoke: Annotated[list[str] | None, typer.Option(metavar="ID", help="Or `all`.")] = None,
) -> None:
    """List or revoke what "always allow" has remembered for this folder."""
    from creor.cli import rules

    rules.grants(revoke or [])


@app.command()
def embeddings(
    source: Annotated[
        Path | None, typer.Option("--from", metavar="FOLDER", help="A copy of its repository.")
    ] = None,
) -> None:
    """Get the model (24 MB) that lets codesearch rank by meaning too."""
    from creor.config.home import find_home
    from creor.intel.search.model_files import install

    print(f"The model is in {install(find_home(), source)}.")


@app.command()
def doctor() -> None:
    """Check the settings, the model, the sandbox and the programs that Creor uses."""
    from creor.cli.doctor import report

    raise typer.Exit(report())


def _skip_needless_work() -> None:
    # Where click is installed, httpx loads its own command line, unless that import fails.
    sys.modules["httpx._main"] = None  # type: ignore[assignment]
    gc.set_threshold(50_000)  # imports make many objects, and no garbage
    atexit.register(gc.freeze)  # a process that is ending need not look for garbage


def main() -> None:
    _skip_needless_work()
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
        sys.exit(2 if isinstance(error, ConfigError) else 1)
