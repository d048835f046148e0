"""The `gm-pipelines` command. Each subcommand imports what it needs when it runs."""

import gc
import io
import logging
import sys
import warnings

import typer

from gm_pipelines.cli import (
    check,
    evaluate,
    generate,
    match,
    measure,
    prepare,
    publish,
    select,
    stripes,
    wavefield,
)
from gm_pipelines.cli.app import app as open_app
from gm_pipelines.cli.command import Command

app = typer.Typer(
    help="Earthquake ground motion from diffusion models.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    generate.generate,
    stripes.stripes,
    select.select,
    match.match,
    measure.measure,
    check.check,
    wavefield.wavefield,
    prepare.prepare,
    evaluate.evaluate,
    publish.publish,
    open_app,
):
    app.command(cls=Command)(command)


def main() -> None:
    """Run a subcommand; bad input ends it with the message alone."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a redirected Windows console has no α or ²
    if sys.stderr.isatty():
        logging.getLogger("gm_pipelines").addHandler(logging.StreamHandler())
        logging.getLogger("gm_pipelines").setLevel(logging.INFO)
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    # Importing torch makes millions of lasting objects. Searching them for garbage, as they are
    # made and again at exit, would take longer than most commands do.
    gc.set_threshold(200_000, 30, 30)
    try:
        app()
    except (ValueError, OSError) as error:
        sys.exit(str(error))
    finally:
        gc.freeze()
