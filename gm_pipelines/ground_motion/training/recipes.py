"""The named recipes for ground motion."""

from dataclasses import replace

from gm_pipelines.training.recipe import Recipe

_SMALL = Recipe(
    task="ground-motion",
    scheduler="heun-multistep",
    steps=15_000,
    batch_size=32,
    learning_rate=2e-3,
    weight_decay=0.01,
    warmup_steps=200,
    log_sigma_mean=0.1,
    log_sigma_std=1.4,
    model={
        "widths": (32, 64, 64),
        "layers_per_block": 1,
        "encoder_width": 64,
        "encoder_layers": 2,
        "scalars": (
            "relative_arias",
            "relative_onset",
            "log_duration",
            "relative_centroid",
            "log_pga",
            "vertical",
        ),
        "use_husid": True,
        # Heights in rows of 0.39 Hz: about three bands an octave above 1.5 Hz.
        "bands": (1, 1, 1, 1, 2, 2, 4, 4, 4, 4, 8, 8, 8, 16, 32, 32),
        "patch_columns": 2,
        "levels": True,
        "wavelet": "sym12",
        "level_offset": 0.2,
        "level_scale": 2.0,
        "envelope_smoothing": 0.35,
        "amplitude_floor": 5e-5,
        "whitening_floor": 0.004,
        "history_periods": 2.0,
        # The grid of the details' timing: Hz, and log-odds of the energy so far.
        "cell_frequencies": (0.15, 0.35, 0.8, 1.6, 3.2, 6.5, 13, 30),
        "cell_odds": (-9, -6.5, -4.5, -3, -1.8, -0.6, 0.6, 1.8, 3, 4.5, 6.5, 9),
        "details": {
            "ranks": {"pace": 36, "polarisation": 24, "emphasis": 24, "peaks": 48, "timing": 64},
            "width": 128,
            "layers": 3,
            "dropout": 0.25,
            "spread": 1.05,
            "sharpening": 2.0,
            "noise_levels": 4,
            "multistep": True,
        },
        "least_room": 30.0,
        "prior_width": 256,
        "prior_steps": 12000,
        "noise_levels": 2,
    },
    data={"views": 4, "stretch": 0.15, "sparse_share": 0.5, "flip_sign": True},
)

_DETAILS = replace(
    _SMALL,
    task="ground-motion-details",
    steps=4000,
    batch_size=128,
    learning_rate=3e-3,
    weight_decay=0.1,
    warmup_steps=50,
    log_sigma_mean=0.2,
    log_sigma_std=1.1,
    data=_SMALL.data | {"views": 3},
)

_PAPER = Recipe(
    task="ground-motion",
    scheduler="heun-paper",
    epochs=100,
    batch_size=110,
    optimizer="adam",
    learning_rate=1e-4,
    betas=(0.9, 0.999),
    warmup_steps=0,
    schedule="constant",
    max_grad_norm=0.0,
    ema_decay=0.999,
    mixed_precision="bf16",
    log_sigma_mean=-1.2,
    log_sigma_std=1.2,
    model={
        "widths": (64, 128, 256, 256),
        "layers_per_block": 2,
        "encoder_width": 256,
        "encoder_layers": 3,
        "scalars": ("log1p_arias", "onset", "duration", "centroid"),
        "use_husid": True,
        "columns": 128,
        "normalisation": "predicted",
        "prior_width": 256,
        "prior_steps": 4000,
        "noise_levels": 25,
    },
    data={"views": 1, "stretch": 0.0, "sparse_share": 0.0, "flip_sign": False},
)

RECIPES = {
    "ground-motion-small": _SMALL,
    "paper-case1": _PAPER.changed({"model": {"scalars": (), "use_husid": False}}),
    "paper-case2": _PAPER,
}
DETAILS_RECIPES = {"ground-motion-details": _DETAILS}
