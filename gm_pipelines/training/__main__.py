"""Train or fine-tune a pipeline. Repeating a command resumes its run."""

import re
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from functools import partial
from typing import Any

from gm_pipelines.training.recipe import Recipe, load_recipe, parse_settings


def main(arguments: Sequence[str] | None = None) -> None:
    options = _parser().parse_args(arguments)
    try:
        recipe = _recipe(options)

        from accelerate import PartialState

        from gm_pipelines.training.run import train

        train(recipe, options.data, options.out, options.start, options.cache, options.workers)
        PartialState().destroy_process_group()
    except (ValueError, OSError) as error:
        sys.exit(re.sub(r"`(steps|minutes|workers)`", r"--\1", str(error)))
    except KeyboardInterrupt:
        sys.exit("Stopped. The same command resumes from the last checkpoint.")


def _parser() -> ArgumentParser:
    parser = ArgumentParser("accelerate launch -m gm_pipelines.training", description=__doc__)
    add = parser.add_argument
    add("--recipe", metavar="NAME_OR_FILE", help="a named recipe or a TOML file")
    add("--data", required=True, help="a dataset from `gm-pipelines prepare`: folder or Hub id")
    add("--out", required=True, help="the run's folder, which ends as a loadable pipeline")
    add("--from", dest="start", metavar="CHECKPOINT", help="fine-tune this name, folder or Hub id")
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--steps", type=int, help="train for this many steps")
    length.add_argument("--minutes", type=float, help="train for this long (not reproducible)")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="a line of a recipe file")
    add("--cache", metavar="FOLDER", help="where runs share their stored examples")
    add("--workers", type=int, help="processes that compute the examples (default: all cores)")
    return parser


def _recipe(options: Namespace) -> Recipe:
    from gm_pipelines.training.fine_tuning import fine_tuning_recipe

    if options.recipe is None and options.start is None:
        raise ValueError("Give --recipe, --from or both.")
    inherited = options.start and partial(fine_tuning_recipe, options.start)
    recipe = load_recipe(options.recipe, inherited) if options.recipe else inherited()
    for line in options.set:
        recipe = recipe.changed(_setting(line))
    lengths = {"steps": options.steps, "minutes": options.minutes}
    return recipe.changed({name: value for name, value in lengths.items() if value is not None})


def _setting(line: str) -> dict[str, Any]:
    # A shell strips the quotes that TOML wants around text.
    quoted = re.sub(r"= *(?!true$|false$)([A-Za-z][\w./-]*)$", r'="\1"', line)
    return parse_settings(quoted, f"--set {line}")


if __name__ == "__main__":
    main()
