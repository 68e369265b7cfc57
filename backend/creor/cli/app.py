"""The `creor` command. Each subcommand imports what it needs when it runs, to start quickly."""

import io
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from creor import __version__

app = typer.Typer(
    help="A coding agent that shows what it will do, changes nothing else, and can take it back.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
Json = Annotated[bool, typer.Option("--json", help="Print JSON, one value a line.")]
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


@app.command()
def serve(
    stdio: Annotated[bool, typer.Option("--stdio", help="The only transport.")] = True,
) -> None:
    """Run the language server on stdio."""
    from creor.lsp.server import serve as run

    run()


@app.command("exec")
def exec_(
    prompt: Annotated[str, typer.Argument(help="Without one, or with -, stdin is read.")] = "-",
    json: Json = False,
    model: Annotated[str | None, typer.Option(metavar="PROVIDER/MODEL")] = None,
    auto: Annotated[
        Literal["read-only", "low", "medium", "high"] | None,
        typer.Option(help="What may run unasked.", case_sensitive=False),
    ] = None,
    full_auto: Annotated[bool, typer.Option("--full-auto", help="As --auto medium.")] = False,
    ask_for_approval: Annotated[
        Literal["never", "on-request"], typer.Option(help="on-request asks on the terminal.")
    ] = "never",
    trust: Annotated[bool, typer.Option("--trust", help="Trust creor.json for this run.")] = False,
    enabled_tools: Annotated[str | None, typer.Option(metavar="A,B", help="Only these.")] = None,
    disabled_tools: Annotated[str, typer.Option(metavar="A,B", help="Not these.")] = "",
    list_tools: Annotated[bool, typer.Option("--list-tools", help="List them, and end.")] = False,
    continue_: Annotated[bool, typer.Option("--continue", help="In the last session.")] = False,
    resume: Annotated[str | None, typer.Option(metavar="ID", help="In this session.")] = None,
    max_turns: Annotated[int, typer.Option(min=1, help="The most model requests.")] = 500,
) -> None:
    """Run one unattended turn in the current folder."""
    from creor.agent.permissions import Trust
    from creor.agent.session import Options
    from creor.cli import unattended

    options = Options(
        policy=unattended.policy_for(auto, full_auto),
        trust=Trust(for_this_run=trust),
        tools=unattended.tools_for(enabled_tools, disabled_tools),
        max_requests=max_turns,
    )
    if list_tools:
        for name, tool in options.offered().items():
            print(f"{name:<14} {tool.description}")
        return
    run = unattended.Run(options, model, json, ask_for_approval == "on-request", continue_, resume)
    raise typer.Exit(unattended.execute(prompt, run))


@app.command()
def undo(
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
) -> None:
    """Take back the last turn's file changes, or rewind to an earlier message."""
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
def redo(skip_conflicts: SkipConflicts = False, json: Json = False) -> None:
    """Restore the file changes that the last undo took back."""
    from creor.cli import history

    history.replay(False, skip_conflicts, json)


@app.command()
def trust(
    revoke: Annotated[bool, typer.Option("--revoke", help="Stop trusting it.")] = False,
) -> None:
    """Let this folder's creor.json permit things, until what it permits changes."""
    from creor.cli.terminal import printable
    from creor.config.consent import ConsentStore
    from creor.config.home import find_home
    from creor.config.layers import load_config

    root, home = Path.cwd().resolve(), find_home()
    if revoke:
        ConsentStore(home, root).trust("revoked")
        print(printable(f"{root} is no longer trusted."))
        return
    config = load_config(home, root)
    ConsentStore(home, root).trust(config.loosening_digest)
    print(printable("\n  ".join([f"Trusted {root}.", *config.loosening])))


def main() -> None:
    from creor.protocol.base import ConfigError, CreorError, describe_error

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        app(prog_name="creor")
    except (CreorError, OSError) as error:
        from creor.cli.terminal import printable

        print(printable(f"creor: {describe_error(error)}"), file=sys.stderr)
        sys.exit(2 if isinstance(error, ConfigError) else 1)
