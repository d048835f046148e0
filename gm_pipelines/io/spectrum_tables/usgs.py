"""Answers of the USGS design-maps service."""

import json
import re
from functools import partial
from typing import Any

import numpy as np

from gm_pipelines.io.damping import USUAL_DAMPING, Clues
from gm_pipelines.io.spectrum_tables.candidate import Candidate
from gm_pipelines.physics.arrays import Array


def usgs_spectra(text: str) -> list[Candidate]:
    """ASCE 7-22 answers give periods and ordinates apart; earlier editions give them in pairs."""
    try:
        answer = json.loads(text)
        entries = {**answer.get("response", answer)["data"]}
    except json.JSONDecodeError as error:
        raise ValueError(f"The JSON is damaged at line {error.lineno}: {error.msg}.") from error
    except (AttributeError, KeyError, TypeError, RecursionError) as error:
        raise ValueError("This JSON is not an answer of the USGS design-maps service.") from error

    def read(name: str, entry: Any) -> tuple[Array, Array]:
        try:
            if isinstance(entry, dict):
                entry = list(zip(entry["periods"], entry["ordinates"], strict=True))
            periods, sa = np.array(entry, dtype=np.float64, ndmin=2).T
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise ValueError(f"{name} does not give one number for each period.") from error
        return periods.ravel(), sa.ravel()

    def level(name: str) -> str:
        return "mce" if re.search("MCE|^sm|Sm|SaM", name) else "design"

    def details(name: str) -> dict[str, Any]:
        tl = entries.get("tl", entries.get("t-sub-l"))
        upward = [s for s in spectra if s.name.startswith("vert") and s.name != name]
        upward = [s for s in upward if level(s.name) == level(name)]
        return {
            "level": level(name),
            "tl": float(tl) if isinstance(tl, int | float) and 0 < tl < 100 else None,
            "vertical": upward[0].table(None, USUAL_DAMPING) if upward else None,
            "linear": name.startswith(("multiPeriod", "vertical")),
        }

    clues = Clues(stated=["damping 5%"])
    spectra = [
        Candidate(name, partial(read, name, entry), clues=clues, details=partial(details, name))
        for name, entry in entries.items()
        if name.endswith("Spectrum")
        and (entry.get("periods") if isinstance(entry, dict) else entry)
    ]
    return spectra
