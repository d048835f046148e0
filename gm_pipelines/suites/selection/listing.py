"""The members of a selection: their names, and the table that says what each one is."""

from dataclasses import dataclass, replace
from typing import Any

from gm_pipelines.io.export import file_stem
from gm_pipelines.io.recordings import Recording
from gm_pipelines.physics.intensity import intensity_measures
from gm_pipelines.physics.processing import on_one_axis
from gm_pipelines.physics.pulses import pulse_period
from gm_pipelines.physics.record import Record
from gm_pipelines.physics.units import GRAVITY
from gm_pipelines.reports.html import Block, Table
from gm_pipelines.reports.suite.summary import MOST_SHOWN
from gm_pipelines.suites.selection.library import FACTS, Entry

_SHOWN = {
    "record": "Record",
    "origin": "Origin",
    "factor": "Factor",
    "event": "Earthquake",
    "station": "Station",
    "magnitude": "M",
    "distance_km": "Distance (km)",
    "vs30_m_s": "Vs30 (m/s)",
    "d5_95_s": "D5-95 (s)",
    "pulse_period_s": "Pulse (s)",
}


@dataclass(frozen=True)
class Member:
    """A motion before it is scaled. One with no `entry` in the library was generated."""

    motion: Recording
    factor: float
    entry: Entry | None = None

    def turned(self) -> "Member":
        return replace(self, motion=replace(self.motion, horizontals=self.motion.horizontals[::-1]))

    def scaled(self, number: str) -> Recording:
        """As it is written: its name and its files' headers say what it is."""
        name, about = f"generated_{number}", {"description": "synthetic record"}
        if self.entry:
            name = f"recorded_{number}_{file_stem(self.entry.name)[:50]}"
            description = f"recording scaled by {self.factor:.5g}"
            about = {"description": description, "event": self.entry.event or ""}

        def part(record: Record, component: str) -> Record:
            samples, metadata = self.factor * record.acceleration, about | {"recording": name}
            return Record(
                samples, record.dt, f"{name}_{component}", component, record.vertical, metadata
            )

        horizontals = (part(r, f"H{i}") for i, r in enumerate(self.motion.horizontals, start=1))
        vertical = self.motion.vertical and part(self.motion.vertical, "V")
        return Recording(name, tuple(horizontals), vertical)

    def row(self, name: str) -> dict[str, Any]:
        entry, horizontals = self.entry, self.motion.horizontals
        measures = [intensity_measures(record.acceleration, record.dt) for record in horizontals]
        sources = dict(zip(("h1", "h2"), horizontals, strict=False), v=self.motion.vertical)
        return {
            "record": name,
            "origin": "recorded" if entry else "generated",
            "factor": self.factor if entry else None,
            **{fact.replace("vs30", "vs30_m_s"): getattr(entry, fact, None) for fact in FACTS},
            "pga_g": self.factor * max(own.pga for own in measures) / GRAVITY,
            "d5_95_s": sum(own.significant_duration for own in measures) / len(measures),
            "pulse_period_s": pulse_period(*on_one_axis(horizontals)),
            **{f"source_{part}": r.name if entry and r else None for part, r in sources.items()},
            "source_files": entry and "; ".join(dict.fromkeys(f for f, _ in entry.locations)),
            "uncorrected": any("uncorrected" in r.metadata for r in self.motion.components),
            "offset_removed": any("offset_removed" in r.metadata for r in self.motion.components),
        }


def listing(rows: list[dict[str, Any]]) -> list[Block]:
    cells = [[row[name] for name in _SHOWN] for row in rows[:MOST_SHOWN]]
    raw = [row["record"] for row in rows if row["uncorrected"]]
    warning = f"Their providers left these uncorrected: {', '.join(raw[:MOST_SHOWN])}."
    return [Table(list(_SHOWN.values()), cells), *[warning] * bool(raw)]
