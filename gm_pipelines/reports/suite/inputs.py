"""What a suite was asked to be, in words, for its report and for the terminal."""

from gm_pipelines.physics.units import GRAVITY
from gm_pipelines.targets.codes import Code
from gm_pipelines.targets.request import DESIGN_BAND, SuiteRequest
from gm_pipelines.targets.spectrum import Spectrum
from gm_pipelines.targets.target import Target

_VARIABILITY = {
    "mean": "natural: each record keeps its peaks and troughs, and their mean is matched",
    "drawn": "target: each record is a draw from the spectrum's distribution",
}


def describe_target(target: Target, code: Code | None, verticals: bool = True) -> dict[str, str]:
    """The spectra and the band that the rules, or else the matching, speak of."""
    horizontal = (code.required,) if code else target.horizontal
    vertical = target.vertical and (code.required_vertical if code else target.vertical)
    band = code.band if code else target.period_range
    spectra = dict(zip(("Spectrum", "Second horizontal"), horizontal, strict=False))
    spectra |= {"Vertical": vertical} if vertical and verticals else {}
    lines = {name: _spectrum(spectrum) for name, spectrum in spectra.items()}
    if code:
        lines["Code"] = code.title
    if code and code.structure_periods:
        lines["Structure's periods"] = ", ".join(f"{t:g} s" for t in code.structure_periods)
    if target.fit in _VARIABILITY:
        lines["Variability"] = _VARIABILITY[target.fit]
    if target.dampings:
        lines["Further dampings"] = ", ".join(f"{100 * x:g}%" for x in target.dampings)
    measure = "each component, or RotD50 of each pair" if target.rotd50 else "each component"
    measure = "RotD100 of each pair" if target.rotd100 else measure
    measure = "SRSS of each pair" if code and code.pair_measure == "srss" else measure
    ends = [end for spectrum in spectra.values() for end in spectrum.covered]
    shrunk = "; the table gives no more" * bool(set(band) & set(ends) - set(DESIGN_BAND))
    return lines | {"Band": f"{band[0]:g} to {band[1]:g} s, for {measure}{shrunk}"}


def describe_request(request: SuiteRequest, target: Target) -> dict[str, str]:
    """`target` is the request's, with the duration that the pipeline worked to."""
    code, lines = request.rules, describe_target(target, request.rules)
    if code:
        shortest, longest = target.period_range
        lines["Matched to"] = f"{code.margin:g} × the spectrum, from {shortest:g} to {longest:g} s"
    lines["D5-95"] = f"{target.energy.duration:.3g} s{_why_this_duration(request, target)}"
    if target.fit in _VARIABILITY and not request.fixes_duration:
        lines["D5-95"] = "not given: it varies between records"
    if pulses := request.pulses:
        period = f", with a median period of {pulses.period:.3g} s" if pulses.period else ""
        lines["Pulses"] = f"in H1 of {pulses.count} records{period}"
    stated = {
        "Vertical's D5-95": (request.vertical_duration, "s"),
        "Arias intensity": (request.arias_intensity, "m/s"),
        "Onset, T5": (request.onset, "s"),
        "Energy centroid": (request.centroid, "s"),
    }
    lines |= {name: f"{value:g} {unit}" for name, (value, unit) in stated.items() if value}
    kind = ("one horizontal", "two horizontals", "two horizontals and a vertical")
    components = kind[request.component_count - 1]
    lines["Records"] = f"{request.count:,} of {components}, at steps of {request.time_step:g} s"
    return lines | {"Seed": str(request.seed)}


def _why_this_duration(request: SuiteRequest, target: Target) -> str:
    if request.husid:
        return ", from the given Husid curve"
    if target.energy.significant_duration == request.significant_duration:
        return ""
    if request.significant_duration:
        return f", raised from {request.significant_duration:g} s to stay above the code's least"
    if request.arias_intensity:
        return ", solved for the Arias intensity"
    if request.spectrum and target.energy.duration == request.spectrum.significant_duration:
        return ", the scenario's median"
    return f", not given: chosen to suit the spectrum{' and the code' if request.code else ''}"


def _spectrum(spectrum: Spectrum) -> str:
    pga = f"; PGA {float(spectrum(0)) / GRAVITY:.4g} g" * (spectrum.covered[0] == 0)
    return f"{spectrum.description}; {100 * spectrum.damping:g}% damping{pga}"
