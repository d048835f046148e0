"""The folder that `gm-pipelines wavefield` writes."""

from pathlib import Path

import numpy as np
from obspy import UTCDateTime

from gm_pipelines.io.network.export import write_gather, write_station_xml
from gm_pipelines.io.tables import write_csv
from gm_pipelines.wavefield.figures import peak_map, record_section, write_animation
from gm_pipelines.wavefield.output import WavefieldOutput


def write_wavefield(
    output: WavefieldOutput, folder: Path, origin_time: UTCDateTime, format: str, animation: bool
) -> None:
    """Waveforms of every realisation, a table of the receivers, and pictures of the first."""
    count, first = len(output.realisations), output.gather()
    suffixes = [f"-{i + 1:0{len(str(count))}d}" if count > 1 else "" for i in range(count)]
    for i, suffix in enumerate(suffixes):
        write_gather(output.gather(i), origin_time, folder / f"wavefield{suffix}", format)
    if format == "mseed":
        write_station_xml(first, folder / "stations.xml")
    peaks = [np.abs(waveforms).max(axis=1) for waveforms in output.realisations]
    numbers = np.column_stack([output.receivers, first.distances_km, output.p_times, *peaks])
    header = ["network", "station", "latitude", "longitude", "distance (km)", "P time (s)"]
    write_csv(
        folder / "receivers.csv",
        header + [f"peak{suffix} ({output.units})" for suffix in suffixes],
        ([*name.split("."), *row] for name, row in zip(output.names, numbers, strict=True)),
    )
    record_section(first).savefig(folder / "record_section.png", dpi=130)
    peak_map(first).savefig(folder / "peak_map.png", dpi=130)
    if animation:
        write_animation(first, folder / "animation.gif")
