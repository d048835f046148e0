"""The realisations that one call asks for: each has a source, and random numbers of its own."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gm_pipelines import limits
from gm_pipelines.diffusion.sampling import Generators, seeds_for
from gm_pipelines.physics.source import MAX_REALISATIONS, Source


@dataclass(frozen=True)
class Realisation:
    source: Source
    seed: tuple[int, int]

    def rng(self) -> np.random.Generator:
        """The same numbers each time, so that every block of receivers sees one wavefield."""
        return np.random.default_rng(self.seed)


def realisations_of(
    source: Source | Sequence[Source], num_realisations: int | None, generator: Generators
) -> list[Realisation]:
    """`num_realisations` of each source in turn."""
    sources = list(source) if isinstance(source, Sequence) else [source]
    if not sources or not all(isinstance(each, Source) for each in sources):
        raise ValueError(
            "Give `source` as Source(latitude, longitude, depth_km, magnitude), or a list of them."
        )
    each = 1 if num_realisations is None else num_realisations
    count = len(sources) * limits.count("`num_realisations`", each, MAX_REALISATIONS)
    limits.count("Sources times `num_realisations`", count, MAX_REALISATIONS)
    if isinstance(generator, Sequence):
        seeds = [(seed, 0) for seed in seeds_for(generator, count)]
    else:
        (seed,) = seeds_for(generator, 1)
        seeds = [(seed, number) for number in range(count)]
    return [Realisation(sources[number // each], seed) for number, seed in enumerate(seeds)]
