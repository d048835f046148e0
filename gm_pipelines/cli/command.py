"""What every subcommand does with its options."""

import re
from typing import Any

from typer.core import TyperCommand


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse an option that is given twice, whose second value would replace the first."""
        _, _, given = self.make_parser(ctx).parse_args(args=list(args))
        for option in given:
            if given.count(option) > 1 and not option.multiple:
                raise ValueError(f"{option.opts[0]} is given twice, and takes one value.")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        """The library's errors name a `field`: put the command's own option in its place."""
        flags = {option.name: option.opts[0] for option in self.params}

        def flag(field: re.Match[str]) -> str:
            return flags.get(field[1], field[0])

        try:
            return super().invoke(ctx)
        except ValueError as error:
            raise ValueError(re.sub(r"`(\w+)`", flag, str(error))) from error
