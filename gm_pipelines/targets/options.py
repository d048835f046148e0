"""The plain values of a request, each declared once for Python, the command line and the app.

Only the standard library is imported, so that `--help` is quick.
"""

from dataclasses import dataclass
from typing import Annotated, Literal

from gm_pipelines import limits

_TIMES = (0.2, limits.MAX_SECONDS / 2)

#: The fields that mean something for existing records: to match them, and to check them.
MATCH_FIELDS = (
    *("period_range", "match", "code", "structure_periods", "level", "variability", "dampings"),
    *("pulse_count", "length", "max_displacement", "tolerance", "max_matching_steps"),
)
CHECK_FIELDS = (*MATCH_FIELDS[:-1], "scaled", "significant_duration")


@dataclass(frozen=True)
class About:
    """A field's name for people, its meaning and unit, and the range of each number in it."""

    label: str
    help: str
    unit: str = ""
    within: tuple[float, float] | None = None


class Options:
    significant_duration: Annotated[
        float | None,
        About(
            "Duration, D5-95",
            "D5-95. By default, one that suits the spectrum.",
            "s",
            limits.DURATION_RANGE,
        ),
    ] = None
    period_range: Annotated[
        tuple[float, float] | None,
        About(
            "Band",
            "The band, 0.05 to 4 s by default. It widens a code's own.",
            "s",
            limits.PERIOD_RANGE,
        ),
    ] = None
    num_records: Annotated[
        int | None,
        About("Records", "By default 1, or what the code asks for.", "", (1, limits.MAX_RECORDS)),
    ] = None
    components: Annotated[
        int | None,
        About("Components", "1 for a horizontal, 2 for a pair, 3 to add a vertical.", "", (1, 3)),
    ] = None
    match: Annotated[
        bool | Literal["rotd100"],
        About("Match", "Match each component, or with rotd100 a pair's largest direction."),
    ] = True
    variability: Annotated[
        Literal["none", "natural", "target"] | None,
        About(
            "Variability",
            "none: each record lies on the spectrum. natural: their mean does. "
            "target: they scatter as its distribution does.",
        ),
    ] = None
    dampings: Annotated[
        tuple[float, ...],
        About("Dampings", "Match at each of these ratios, such as 0.02.", "", (0.005, 0.3)),
    ] = ()
    pulse_period: Annotated[
        float | None,
        About("Pulse period", "The median of near-fault pulses in H1.", "s", limits.PULSE_RANGE),
    ] = None
    pulse_count: Annotated[
        int | None,
        About(
            "Pulses",
            "How many records have one; half, if they are generated.",
            "",
            (1, limits.MAX_RECORDS),
        ),
    ] = None
    near_fault: Annotated[
        bool, About("Near a fault", "Take the pulses' period and count from the earthquake.")
    ] = False
    earthquake: Annotated[
        tuple[float, float] | None,
        About(
            "Earthquake", "Its magnitude and distance in km. A scenario has its own.", "", (0, 300)
        ),
    ] = None
    code: Annotated[
        str | None,
        About(
            "Code",
            "The rules to pass: ec8, ec8-2024, ntc, tbdy, asce7, gb50011, srp371, "
            "srp371-approach1, srp371-option2 or shake-table.",
        ),
    ] = None
    structure_periods: Annotated[
        tuple[float, ...],
        About(
            "Structure's periods",
            "The structure's first-mode period, once for each direction.",
            "s",
            (0.05, 10),
        ),
    ] = ()
    level: Annotated[
        Literal["design", "mce"] | None, About("Level", "For asce7: which spectrum a table is.")
    ] = None
    scaled: Annotated[bool, About("Only scaled", "The records were only scaled, not matched.")] = (
        False
    )
    length: Annotated[
        float | None, About("Length", "For shake-table: by default 30 s.", "s", (10, 120))
    ] = None
    max_displacement: Annotated[
        float | None, About("Largest displacement", "For shake-table.", "m", (0.001, 2))
    ] = None
    vertical_duration: Annotated[
        float | None,
        About("Vertical's D5-95", "If it is not the horizontals'.", "s", limits.DURATION_RANGE),
    ] = None
    arias_intensity: Annotated[
        float | None,
        About(
            "Arias intensity",
            "Of each horizontal. Given alone, it sets the duration.",
            "m/s",
            (1e-9, 1e4),
        ),
    ] = None
    onset: Annotated[
        float | None, About("Onset, T5", "When 5% of the energy has arrived.", "s", _TIMES)
    ] = None
    centroid: Annotated[
        float | None, About("Energy centroid", "The mean time of the energy.", "s", _TIMES)
    ] = None
    dt: Annotated[
        float | None,
        About(
            "Time step",
            "The time step. By default, as fine as the band needs.",
            "s",
            limits.DT_RANGE,
        ),
    ] = None
    min_length: Annotated[
        float | None, About("Least length", "The shortest acceptable record.", "s", _TIMES)
    ] = None
    tolerance: Annotated[
        float | None,
        About("Tolerance", "The largest error of Sa, as a share such as 0.1.", "", (0.01, 0.5)),
    ] = None
    max_matching_steps: Annotated[
        int | None,
        About("Matching steps", "Stop the matcher after this many steps.", "", (1, 1000)),
    ] = None
    num_inference_steps: Annotated[
        int | None,
        About("Noise levels", "Noise levels. By default, the checkpoint's.", "", (1, 1000)),
    ] = None
    seed: Annotated[int | None, About("Seed", "By default a new one.", "", (0, 2**63 - 1))] = None
