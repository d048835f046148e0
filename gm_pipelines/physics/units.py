"""Units of acceleration and of time."""

GRAVITY = 9.80665
# The time step of strong-motion datasets, and so of the models that learn from them, in s.
DT = 0.01

_IN_SI = {
    "g": GRAVITY,
    "m/s2": 1.0,
    "cm/s2": 0.01,
    "mm/s2": 0.001,
    "in/s2": 0.0254,
    "ft/s2": 0.3048,
}


def to_si(units: str) -> float:
    """The factor that turns an acceleration in `units` into m/s²."""
    if units not in _IN_SI:
        raise ValueError(f"Unknown unit of acceleration {units!r}: use one of {', '.join(_IN_SI)}.")
    return _IN_SI[units]
