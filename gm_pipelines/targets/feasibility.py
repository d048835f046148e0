"""Refusing, before any model is loaded, what could be asked of records but cannot be generated."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from gm_pipelines import limits
from gm_pipelines.physics.units import GRAVITY
from gm_pipelines.targets.request import SuiteRequest
from gm_pipelines.targets.target import Target

# From 0.0001 g to 10 g: beyond these, the unit is wrong.
_PGA_RANGE = (0.001, 100.0)
# With fewer records, each would have to mirror the others' peaks and troughs.
_FEWEST = {"mean": ("natural", 3), "drawn": ("target", 7)}
# Sa falls with damping at most as this power of it: in steady resonance it would be 1.
_STEEPEST_FALL = 0.7
# How far Sa may be from what can hold, since each damping has a tolerance.
_LEEWAY = 1.1
# For the size of a job: a D5-95 that is left open, and what a record has beside its D5-95.
_USUAL_DURATION, _QUIET_SECONDS = 10.0, 30.0


def check_batch(requests: Sequence[SuiteRequest], most_samples: float) -> float:
    """Check the requests of one call, and return its one time step."""
    samples = 0.0
    for request in requests:
        _check_request(request)
        energy = request.target.energy
        duration = energy.significant_duration or _USUAL_DURATION
        length = energy.husid.length if energy.husid else duration + max(duration, _QUIET_SECONDS)
        seconds = request.count * request.component_count * max(length, request.shortest_record)
        samples += seconds / request.time_step
    limits.count("The number of records", sum(r.count for r in requests), limits.MAX_RECORDS)
    if samples > most_samples:
        raise ValueError(
            f"The records would hold over {samples:,.0f} samples, and the limit is "
            f"{most_samples:,.0f}. Ask for fewer, or take them from the pipeline's stream."
        )
    steps = [request.time_step for request in requests]
    if requests[0].like and not np.allclose(steps, steps[0], 1e-6, 0):
        raise ValueError("The records differ in time step: give `dt` for the output.")
    if len({request.component_count for request in requests}) > 1:
        raise ValueError("The items of a batch differ in their number of `components`.")
    return min(steps)


def check_matchable(request: SuiteRequest) -> None:
    """What holds for recordings too."""
    name, fewest = _FEWEST.get(request.target.fit, ("none", 1))
    if request.count < fewest:
        raise ValueError(
            f'A suite with `variability` "{name}" needs {fewest} records or more, not '
            f'{request.count}. For fewer, set it to "none".'
        )
    if request.rules and request.rules.record_by_record and name != "none":
        raise ValueError(
            f"The rules of {request.rules.title} hold each record to the spectrum, so "
            '`variability` must be "none".'
        )
    _check_dampings(request.target)


def _check_request(request: SuiteRequest) -> None:
    target, rules = request.target, request.rules
    if request.component_count == 3 and not target.vertical:
        raise ValueError(
            "This spectrum has no vertical of its own. Give `vertical_spectrum`, or set "
            "`components` to 2."
        )
    if request.vertical_duration and request.component_count < 3:
        raise ValueError("`vertical_duration` needs a vertical: set `components` to 3.")
    if request.scaled:
        raise ValueError("Generated records are matched, not only scaled: leave out `scaled`.")
    limits.within("`dt`", request.time_step, limits.DT_RANGE, "s")
    if request.like:
        return
    check_matchable(request)
    for spectrum in filter(None, (*target.horizontal, target.vertical)):
        limits.within("The spectrum's PGA (check its unit)", float(spectrum(0)), _PGA_RANGE, "m/s²")
    if rules:
        rules.check_plan(request.count, request.component_count, request.time_step)
        husid = request.husid
        if stated := husid.significant_duration if husid else request.significant_duration:
            rules.check_duration(stated)
    _check_pulses(request)
    _check_arias(request)


def _check_pulses(request: SuiteRequest) -> None:
    if not (pulses := request.pulses):
        return
    if request.target.fit != "mean":
        raise ValueError('A pulse is a peak in a spectrum, so it needs `variability` "natural".')
    if not pulses.period:
        raise ValueError("Give `pulse_period` too, or the `earthquake` that it follows from.")
    if pulses.count > request.count:
        raise ValueError(f"`pulse_count` is {pulses.count}, but there are {request.count} records.")
    first, last = request.target.period_range
    if not first <= pulses.period <= last:
        raise ValueError(
            f"A `pulse_period` of {pulses.period:.3g} s lies outside the band, {first:g} to "
            f"{last:g} s: widen `period_range`."
        )


def _check_arias(request: SuiteRequest) -> None:
    if not (arias := request.arias_intensity):
        return
    target, longest = request.target, limits.DURATION_RANGE[1]
    if target.fit == "drawn":
        raise ValueError(
            'With `variability` "target" records differ in strength: leave out `arias_intensity`.'
        )
    # A sine at the PGA bounds it. With a duration, the pipeline gives the feasible range.
    most = math.pi / (4 * GRAVITY) * float(target.horizontal[0](0)) ** 2 * longest
    if not target.energy.significant_duration and arias > most:
        raise ValueError(
            f"An Arias intensity of {arias:g} m/s is not feasible with this spectrum: steady "
            f"shaking at its PGA for {longest:g} s, the longest duration, would give only "
            f"{most:.3g} m/s."
        )


def _check_dampings(target: Target) -> None:
    """Sa must fall with damping: near its peak, no less than under an impulse."""
    periods = target.band
    for part in target.parts(2, target.vertical is not None) if target.dampings else ():
        for low, high in pairwise(sorted(part.spectra, key=lambda spectrum: spectrum.damping)):
            ratio, resonant = low(periods) / high(periods), low(periods) > 1.5 * low(0)
            least = np.where(resonant, np.exp(1.4 * (high.damping - low.damping)), 1)
            most = (high.damping / low.damping) ** _STEEPEST_FALL
            apart = np.maximum(least / ratio, ratio / most)
            if apart.max() > _LEEWAY:
                worst = apart.argmax()
                raise ValueError(
                    f"The targets at {100 * low.damping:g}% and {100 * high.damping:g}% damping "
                    f"cannot hold together: at {periods[worst]:.3g} s the first is "
                    f"{ratio[worst]:.2f} times the second, and ground motion gives "
                    f"{least[worst]:.2f} to {most:.2f}."
                )
