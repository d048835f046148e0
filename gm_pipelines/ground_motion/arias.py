"""Arias intensity is nearly fixed by a spectrum and a duration; this finds what can hold."""

from collections.abc import Callable

from gm_pipelines import limits

# Matching can move a record this far from what the spectrum and duration give unasked.
_FEASIBLE = (0.7, 1.4)
# At a fixed spectrum, Arias intensity grows about as this power of the duration.
_GROWTH, _GROWTH_DOUBT = 0.55, 0.25
_SHORTEST, _ROUNDS, _CLOSE = 3.0, 4, 0.03

Natural = Callable[[float], float]


def check_arias(arias_intensity: float, duration: float, natural: Natural) -> None:
    """`natural` gives the median Arias intensity of matched records of a duration."""
    median = natural(duration)
    low, high = _FEASIBLE[0] * median, _FEASIBLE[1] * median
    if not low <= arias_intensity <= high:
        raise ValueError(
            f"An Arias intensity of {arias_intensity:g} m/s cannot hold together with this "
            f"spectrum and a D5-95 of {duration:.3g} s: the feasible range is {low:.3g} to "
            f"{high:.3g} m/s. Leave out the duration to have it solved for."
        )


def duration_for_arias(arias_intensity: float, start: float, natural: Natural) -> float:
    """The D5-95 at which the spectrum gives this Arias intensity."""
    duration, longest = start, limits.DURATION_RANGE[1]
    for _ in range(_ROUNDS):
        tried, median = duration, natural(duration)
        low = _FEASIBLE[0] * median * (_SHORTEST / tried) ** _GROWTH
        high = _FEASIBLE[1] * median * (longest / tried) ** _GROWTH
        # Away from the duration that was tried, those ends are only estimates.
        if not low / _doubt(tried, _SHORTEST) <= arias_intensity <= high * _doubt(tried, longest):
            raise ValueError(
                f"No duration from {_SHORTEST:g} to {longest:g} s gives this spectrum an Arias "
                f"intensity of {arias_intensity:g} m/s: the feasible range is about {low:.3g} to "
                f"{high:.3g} m/s."
            )
        ratio = arias_intensity / median
        duration = round(min(max(tried * ratio ** (1 / _GROWTH), _SHORTEST), longest), 1)
        if abs(ratio - 1) < _CLOSE or duration == tried:
            break
    return duration


def _doubt(tried: float, duration: float) -> float:
    return max(tried / duration, duration / tried) ** _GROWTH_DOUBT
