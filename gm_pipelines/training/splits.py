"""Splits by earthquake, so that nothing tested on resembles what was trained on."""

import hashlib
from collections import Counter
from collections.abc import Mapping

from gm_pipelines.limits import within

SPLITS = ("train", "validation", "test")


def checked_shares(validation_share: float, test_share: float) -> dict[str, float]:
    return {
        "validation": within("`validation_share`", validation_share, (0, 0.5)),
        "test": within("`test_share`", test_share, (0, 0.45)),
    }


def split_earthquakes(rows: Counter[str], shares: Mapping[str, float], seed: int) -> dict[str, str]:
    """The split of each earthquake, so that each split has about its share of the rows."""
    free = sorted(rows, key=lambda name: hashlib.sha256(f"{seed} {name}".encode()).digest())
    split_of = dict.fromkeys(free, "train")
    for split, share in shares.items():
        wanted = share * rows.total()
        taken: list[str] = []
        for name in free:
            if rows[name] < 2 * wanted and len(taken) < len(free) - 1:  # it comes nearer the share
                taken.append(name)
                wanted -= rows[name]
        if share and not taken and len(free) > 1:
            taken = [min(free, key=rows.__getitem__)]
        split_of |= dict.fromkeys(taken, split)
        free = [name for name in free if split_of[name] == "train"]
    return split_of
