"""`gm-pipelines app`."""

from importlib.util import find_spec
from typing import Annotated

from typer import Option

import gm_pipelines


def app(
    port: Annotated[
        int | None, Option(min=0, max=65535, metavar="N", help="By default 7860, or a free one.")
    ] = None,
    browser: Annotated[bool, Option(help="Open the app in your browser.")] = True,
) -> None:
    """Do the same jobs by looking, in a browser. Nothing leaves this computer."""
    if not find_spec("gradio"):
        raise ValueError('The app needs Gradio. In the project\'s folder: pip install ".[app]"')
    gm_pipelines.serve_app(port, browser)
