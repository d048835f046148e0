"""The calibration of a wavefield recipe, cross-validated over `train` and `validation`.

    python -m benchmarks.wavefield_cross_validation DATASET WORK [--folds N] [--set KEY=VALUE]

With --leave-out A,B those stations are kept from training, and only they are scored. --every N
scores every Nth held-out earthquake. Finished folds in WORK are reused.
"""

import sys
from argparse import ArgumentParser
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks.table import Row, print_cells, print_rows
from gm_pipelines.physics.gather import Gather
from gm_pipelines.training.parquet import write_split
from gm_pipelines.training.recipe import load_recipe, parse_settings
from gm_pipelines.training.rows import open_splits
from gm_pipelines.training.run import train
from gm_pipelines.wavefield.evaluation.comparison import compare
from gm_pipelines.wavefield.evaluation.measures import CALIBRATED_REALISATIONS, QUANTITIES
from gm_pipelines.wavefield.evaluation.scores import NETWORK, SCORED, by_group


def gathers_of(data, *splits):
    return [Gather.from_row(row) for split in splits for row in open_splits(data)[split]]


def at_stations(gathers, codes, invert=False):
    masks = (np.isin([s.split(".")[-1] for s in g.stations], codes, invert=invert) for g in gathers)
    return list(filter(len, map(Gather.select, gathers, masks)))


def trained_on(gathers, recipe, folder):
    if not (data := folder / "data").exists():
        data.mkdir(parents=True)
        rows = [gather.to_row() | {"split": "train"} for gather in gathers]
        write_split(data, "train", rows, len(rows), pa.Table.from_pylist(rows[-1:]).schema)
    pipe = train(recipe, data, folder / "model", workers=1)
    pipe.set_progress_bar_config(disable=True)
    return pipe


def recipe_of(settings):
    recipe = load_recipe("wavefield-small").changed({"plot_every": 0})
    return recipe.changed(parse_settings("\n".join(settings), "--set"))


def rows(scores, left_out):
    least, most = (0.65, 0.92) if left_out else (0.72, 0.88)
    for name, estimate in scores.coverage.items():
        sense, bound = ("≥", least) if estimate.value < 0.8 else ("≤", most)
        yield Row(f"Coverage, {name}", estimate.value, sense, bound, None, "%", f"{estimate:.0%}")
    for name in QUANTITIES:
        ratio = scores.crps_over_nearest[name]
        yield Row(f"CRPS over the nearest, {name}", ratio.value, "≤", 1, 0.85, note=f"{ratio:.2f}")
    shape = scores.shape_over_no_network
    yield Row("Shape CRPS, network over none", shape.value, "≤", 0.95, 0.85, note=f"{shape:.2f}")
    yield Row("P onset error", scores.onset[NETWORK], "≤", 0.08, 0.05, " s")
    yield Row("Correlation between realisations", scores.likeness_of_realisations)
    if scores.horizontal_over_vertical is not None:
        yield Row("Error of log10 H/V", scores.horizontal_over_vertical, "≤", 0.12, 0.08)


def main():
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data")
    parser.add_argument("work", type=Path)
    parser.add_argument("--folds", type=int, default=5)
    parser.add_argument("--every", type=int, default=1)
    parser.add_argument("--leave-out", type=lambda text: text.split(","), default=[])
    parser.add_argument("--set", action="append", default=[])
    options = parser.parse_args()
    gathers, recipe = gathers_of(options.data, "train", "validation"), recipe_of(options.set)
    tables = []
    for fold in range(options.folds):
        folder, held_out = options.work / f"fold-{fold}", gathers[fold :: options.folds]
        if not (file := folder / "scores.parquet").exists():
            rest = [gather for i, gather in enumerate(gathers) if i % options.folds != fold]
            rest = at_stations(rest, options.leave_out, invert=True)
            held_out = at_stations(held_out, options.leave_out, invert=not options.leave_out)
            pipe, scored = trained_on(rest, recipe, folder), held_out[:: options.every]
            compare(pipe, rest, scored, CALIBRATED_REALISATIONS, fold, False).table.to_parquet(file)
        tables.append(pd.read_parquet(file))
    held = True
    for group, scores in by_group(pd.concat(tables)).items():
        print(f"\n{scores.traces:,} traces at {group}: {', '.join(scores.stations)}")
        held &= print_rows(rows(scores, group.startswith("left")))
        figures = ((m, [*each.values(), scores.onset[m]]) for m, each in scores.crps.items())
        print_cells(["CRPS", *SCORED, "onset"], ([m, *map("{:.4f}".format, x)] for m, x in figures))
    sys.exit(not held)


if __name__ == "__main__":
    main()
