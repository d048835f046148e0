"""The command line that the benchmarks share."""

import os
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Collection
from pathlib import Path


def parser(description: str) -> ArgumentParser:
    made = ArgumentParser(description=description, formatter_class=RawDescriptionHelpFormatter)
    made.add_argument("--model", default="ground-motion-small", type=model, help="a checkpoint")
    return made


def parse_with_names(made: ArgumentParser, names: Collection[str]) -> Namespace:
    """Parse, with `names` narrowed to the parts that were asked for."""
    made.add_argument("names", nargs="*", help=f"by default all: {' '.join(names)}")
    options = made.parse_args()
    if unknown := set(options.names) - set(names):
        made.error(f"unknown name {min(unknown)}: use {', '.join(names)}")
    options.names = options.names or list(names)
    return options


def default_dataset() -> str | None:
    folder = os.environ.get("GM_PIPELINES_DATA")
    return folder and str(Path(folder) / "strong_motion")


def model(name: str) -> str:
    """Commands run in scratch folders, so a folder's path is made absolute."""
    return str(Path(name).resolve()) if Path(name).is_dir() else name
