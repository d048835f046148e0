"""The building codes that a suite can be planned for and checked against."""

import re

from gm_pipelines.targets.codes.asce7 import Asce7
from gm_pipelines.targets.codes.base import Code
from gm_pipelines.targets.codes.eurocode8 import Eurocode8
from gm_pipelines.targets.codes.srp371 import Srp371

CODES: dict[str, type[Code]] = {"ec8": Eurocode8, "asce7": Asce7, "srp371": Srp371}


def code_named(name: str) -> type[Code]:
    key = re.sub(r"[\s.]", "", name.lower())
    if key not in CODES:
        raise ValueError(f"Unknown `code` {name!r}: use one of {', '.join(CODES)}.")
    return CODES[key]
