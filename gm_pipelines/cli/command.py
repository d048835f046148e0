"""What every subcommand does with its options."""

import re
from os.path import isfile
from typing import Any

from typer.core import TyperCommand

from gm_pipelines.io.atomic import reading

_OUTPUTS = ("out", "report", "spectra")
# Other text is an input only if it names a file: `--code ec8 --out ec8` reads no folder.
_FOLDERS = ("records", "library", "source", "model", "checkpoint", "data")
# What may follow the name of a spectrum's file.
_CONDITION = re.compile(r"(?i)[,;:] ?(?:period|sa) ?=.*")


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse an option that is given twice, whose second value would replace the first."""
        _, _, given = self.make_parser(ctx).parse_args(args=list(args))
        for option in given:
            if given.count(option) > 1 and not option.multiple:
                raise ValueError(f"{option.opts[0]} is given twice, and takes one value.")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        """Keep the inputs from being overwritten, and put options for the `fields` in errors."""
        flags = {option.name: option.opts[0] for option in self.params}
        inputs = [
            text
            for name, given in ctx.params.items()
            for typed in map(str, given if isinstance(given, list | tuple) else [given])
            for text in {typed, _CONDITION.sub("", typed)}
            if name not in _OUTPUTS and (name in _FOLDERS or isfile(text))  # noqa: PTH113
        ]
        try:
            with reading(inputs):
                return super().invoke(ctx)
        except ValueError as error:
            message = re.sub(r"`(\w+)`", lambda field: flags.get(field[1], field[0]), str(error))
            raise ValueError(message) from error
