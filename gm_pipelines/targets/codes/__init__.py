"""The building codes that a suite can be planned for and checked against."""

import re

from gm_pipelines.targets.codes.asce7 import Asce7
from gm_pipelines.targets.codes.base import Code
from gm_pipelines.targets.codes.europe import Eurocode8, Eurocode8AnnexD, Ntc2018, Tbdy2018
from gm_pipelines.targets.codes.gb50011 import Gb50011
from gm_pipelines.targets.codes.shake_table import ShakeTable
from gm_pipelines.targets.codes.srp371 import Srp371, Srp371Approach1, Srp371Option2

CODES: dict[str, type[Code]] = {
    "ec8": Eurocode8,
    "ec8-2024": Eurocode8AnnexD,
    "ntc": Ntc2018,
    "tbdy": Tbdy2018,
    "asce7": Asce7,
    "gb50011": Gb50011,
    "srp371": Srp371,
    "srp371-approach1": Srp371Approach1,
    "srp371-option2": Srp371Option2,
    "shake-table": ShakeTable,
}


def code_named(name: str) -> type[Code]:
    for known, code in CODES.items():
        if known.replace("-", "") == re.sub(r"[-_\s.]", "", name.lower()):
            return code
    raise ValueError(f"Unknown `code` {name!r}: use one of {', '.join(CODES)}.")
