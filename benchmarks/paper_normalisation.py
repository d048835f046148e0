"""A narrow copy of the first paper's network, trained alike with each normalisation of its rows.

python -m benchmarks.paper_normalisation DATASET OUT [--steps 400] [--split test]
"""

import argparse
from pathlib import Path

import numpy as np

from gm_pipelines.ground_motion.evaluation.scores import log_spectrum, r2_and_rmse
from gm_pipelines.ground_motion.training.views import training_record
from gm_pipelines.training.recipe import load_recipe
from gm_pipelines.training.rows import open_splits
from gm_pipelines.training.run import train

_NARROW = {"widths": (8, 16, 32, 32), "layers_per_block": 1, "encoder_width": 32, "columns": 64}
_LOOP = {"batch_size": 8, "learning_rate": 2e-3, "plot_every": 0, "validation_examples": 32}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("out", type=Path)
    parser.add_argument("--steps", type=int, default=400)
    parser.add_argument("--split", default="validation")
    parser.add_argument("--records", type=int, default=60)
    options = parser.parse_args()
    records = map(training_record, open_splits(options.data)[options.split])
    fitting = [r for r in records if not r.vertical and len(r.acceleration) <= 128 * 64]
    chosen = fitting[:: max(1, len(fitting) // options.records)][: options.records]
    for normalisation in ("shared", "predicted"):
        model = _NARROW | {"normalisation": normalisation}
        recipe = load_recipe("paper-case2").changed(
            _LOOP | {"steps": options.steps, "model": model}
        )
        pipe = train(recipe, options.data, options.out / normalisation, workers=1)
        made = pipe(like=chosen, match=False, seed=0)
        fits = [
            r2_and_rmse(log_spectrum(r), log_spectrum(made.records(i)[0]))
            for i, r in enumerate(chosen)
        ]
        r2, rmse = np.transpose(fits)
        share = np.mean(r2 > 0.9)
        print(f"{normalisation}: RMSE of ln Sa {np.median(rmse):.3f}, R² over 0.9 for {share:.0%}")


if __name__ == "__main__":
    main()
