"""The `gm-pipelines` command. Each subcommand imports what it needs when it runs."""

import sys
from importlib import import_module
from importlib.util import find_spec

import typer

COMMANDS = ("generate", "match", "measure", "check", "wavefield", "prepare", "evaluate", "publish")

app = typer.Typer(
    help="Earthquake ground motion from diffusion models.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.callback()(lambda: None)
for name in COMMANDS:
    if find_spec(f"{__name__}.{name}"):
        app.command(name)(getattr(import_module(f"{__name__}.{name}"), name))


def main() -> None:
    """Run a subcommand; bad input ends it with the message alone."""
    try:
        app()
    except (ValueError, OSError) as error:
        sys.exit(str(error))
