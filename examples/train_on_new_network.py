"""Train a wavefield model on a new seismic network, and generate a gather from it.

    python examples/train_on_new_network.py WORK_FOLDER [--network YOUR_FOLDER] [--steps N]

The network's folder holds waveforms/, stations.csv and events.csv. Without --network a made-up
one is written first, which also shows those files' layout.
"""

from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import obspy
import pandas as pd
import torch

from gm_pipelines import Source, WavefieldPipeline
from gm_pipelines.training.prepare_network import prepare_network
from gm_pipelines.training.recipe import load_recipe
from gm_pipelines.training.run import train

CENTRE = np.array([46.0, 8.0])
COUNTS_PER_M_S = 1e9


def write_made_up_network(folder: Path, earthquakes: int = 20) -> Path:
    """Six stations on a half-space, where P and S are wavelets that ring and fade."""
    rng, times = np.random.default_rng(0), np.arange(-5, 20, 0.01)
    (folder / "waveforms").mkdir(parents=True)
    sites = CENTRE + rng.uniform(-0.05, 0.05, (6, 2))
    stations = pd.DataFrame(sites, columns=["latitude", "longitude"]).assign(
        network="XX", station=list("ABCDEF"), sensitivity=COUNTS_PER_M_S, units="m/s"
    )
    stations.to_csv(folder / "stations.csv", index=False)

    def wavelet(arrival: float, frequency: float) -> np.ndarray:
        delay = (times - arrival).clip(min=0)
        return np.sin(2 * np.pi * frequency * delay) * np.exp(-1.5 * delay)

    events = []
    for number in range(earthquakes):
        source = Source(*CENTRE + rng.uniform(-0.02, 0.02, 2), rng.uniform(2, 5), rng.uniform(1, 3))
        origin, stream = obspy.UTCDateTime(2024, 1, 1) + 86400 * number, obspy.Stream()
        for station, distance in zip(stations.station, source.distances_km(sites), strict=True):
            p, s = wavelet(distance / 5.5, 7), wavelet(distance / 3.2, 4)
            for channel, waves in {
                "HHZ": p + 2 * s,
                "HHN": p / 2 + 4 * s,
                "HHE": p / 2 - 3 * s,
            }.items():
                waves = waves + 0.01 * rng.normal(size=len(times))
                counts = COUNTS_PER_M_S * 10 ** (source.magnitude - 7) / distance * waves
                header = {"network": "XX", "station": station, "channel": channel, "delta": 0.01}
                stream += obspy.Trace(counts.astype("float32"), header | {"starttime": origin - 5})
        stream.write(folder / "waveforms" / f"{number}.mseed")
        events.append({"event_id": f"quake{number}", "origin_time": origin, **vars(source)})
    pd.DataFrame(events).to_csv(folder / "events.csv", index=False)
    return folder


def main(arguments: Sequence[str] | None = None) -> None:
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("work", type=Path)
    parser.add_argument("--network", type=Path)
    parser.add_argument("--steps", type=int)
    options = parser.parse_args(arguments)
    work = options.work
    network = options.network or write_made_up_network(work / "network")

    # gm-pipelines prepare waveforms --stations stations.csv --events events.csv --out dataset
    files = network / "waveforms", network / "stations.csv", network / "events.csv"
    print(prepare_network(*files, work / "dataset"))

    # accelerate launch -m gm_pipelines.training --recipe wavefield-small --data dataset --out model
    recipe = load_recipe("wavefield-small")
    if options.steps:
        recipe = recipe.changed({"steps": options.steps})
    train(recipe, work / "dataset", work / "model")

    # A new earthquake in the middle of those that the model has seen, at the network's stations.
    pipe = WavefieldPipeline.from_pretrained(work / "model")
    covered = pipe.prior.covered
    source = Source(*covered.centre, np.mean(covered.depth_km), np.mean(covered.magnitude))
    gather = pipe(
        source,
        list(covered.stations.values()),
        names=list(covered.stations),
        components=pipe.prior.shape[0],
        generator=torch.Generator().manual_seed(0),
    )
    gather.to_stream().write(work / "gather.mseed")
    print(f"Wrote the traces of {len(gather.names)} stations to {work / 'gather.mseed'}")


if __name__ == "__main__":
    main()
