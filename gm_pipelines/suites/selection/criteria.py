"""Which recordings a selection may use. Only the standard library, so that `--help` is quick."""

from dataclasses import dataclass, fields
from typing import Annotated, get_args

from gm_pipelines import limits
from gm_pipelines.targets.options import About

Range = tuple[float, float] | None
USUAL_SCALE_RANGE = (0.25, 4.0)
#: The options of a request that scaling can meet.
OF_A_REQUEST = (
    "num_records", "components", "match", "period_range",
    "code", "structure_periods", "level", "pulse_count", "seed",
)  # fmt: skip


@dataclass(frozen=True)
class Criteria:
    """A recording that does not state a fact is left out by a limit on that fact."""

    scale_range: Annotated[
        Range, About("Scale factors", "By default 0.25 to 4, or the code's.", "", (0.001, 1000))
    ] = None
    most_per_event: Annotated[
        int | None, About("Per earthquake", "The most records from one.", "", (1, 10_000))
    ] = None
    magnitude_range: Annotated[Range, About("Magnitudes", "Of magnitude.", "", (0, 10))] = None
    distance_range: Annotated[Range, About("Distances", "In km.", "km", (0, 20_000))] = None
    vs30_range: Annotated[Range, About("Vs30", "In m/s.", "m/s", (0, 10_000))] = None
    duration_range: Annotated[Range, About("Durations", "Of D5-95, in s.", "s", (0, 10_000))] = None
    pulse_period_range: Annotated[
        Range, About("Pulse periods", "Of the period of any pulse, in s.", "s", (0, 100))
    ] = None
    no_pulses: Annotated[bool, About("No pulses", "Use no record with a velocity pulse.")] = False

    def __post_init__(self) -> None:
        for field in fields(self):
            if (value := getattr(self, field.name)) is None or field.name == "no_pulses":
                continue
            about, name = get_args(field.type)[1], f"`{field.name}`"
            if field.name == "most_per_event":
                limits.count(name, value, limits.MAX_RECORDS)
                continue
            ends = [
                limits.within(name, end, about.within, about.unit)
                for end in (value if isinstance(value, tuple | list) else ())
            ]
            if len(ends) != 2 or ends[0] > ends[1]:
                raise ValueError(f"{name} takes two numbers, the least and then the most.")
            object.__setattr__(self, field.name, tuple(ends))
