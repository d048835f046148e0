"""What headers and comments say: the quantity, its unit, the time step and the count."""

import re
import warnings
from collections.abc import Iterable, Iterator
from typing import Literal

import numpy as np

from gm_pipelines.io.numerals import NUMBER, to_float
from gm_pipelines.io.text import PROSE_LENGTH
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.units import GRAVITY, to_si

Quantity = Literal[
    "time", "period", "frequency", "damping", "index",
    "acceleration", "velocity", "displacement", "counts", "unknown",
]  # fmt: skip

_RARE_UNITS = {"%g": GRAVITY / 100, "mg": GRAVITY / 1000, "um/s2": 1e-6, "nm/s2": 1e-9}
_LENGTH = r"(?<![a-z])(?P<length>[cmnuμ]?m|in|ft)(?:ch(?:es)?)?"
_SECOND = r"s(?:ec(?:ond)?s?)?"
_TWO = r"2(?!\d)"
_ACCELERATION_UNIT = re.compile(
    rf"{_LENGTH}(?: ?[/_] ?{_SECOND}(?: ?(?:\^|\*\*)?\{{?{_TWO}|[/_]{_SECOND}\b|s\b)"
    rf"|[ .*·]?s\^?\(?-{_TWO}|(?:ps|s)2\b)"
    r"|(?<![a-z])(?P<gal>gals?)(?![a-z])"
    r"|(?P<percent>(?:%|percent|pct)[ _]?(?:of )?g)\b"
    r"|(?:^|[(\[_/] ?|\bin |\bunits?\W{1,4}(?:of |are )?"
    r"|\b(?:acc\w*\.?|p?s?a),? (?=m?g$))"
    r"(?P<g>m?g)(?:'?s)?(?= ?[)\].,;]|$| [a-z(]|\t)"
)
_AFTER_A_NUMBER = re.compile(r"(?<![a-z\d])[\d.,]+(?:e[-+]?\d+)?[ *x×]*$")
_SCALED = re.compile(r"[)\]]? ?[*x×/] ?\d")
_ABOUT_A_PEAK = re.compile(
    r"\b(?:pg[avd]|peak|max|min|rms|ag|sds|sd1)\w*[^=:]{0,20}(?:[=:]|[)\]][ ,;](?=-?[\d.]+$))"
    r"(?:[ ,;]*[-+\d.e]+ ?[(\[][^)\]]*)?"
)

_WORDS: dict[Quantity, str] = {
    "damping": r"^(?:damp|ξ|ζ|xi\b|zeta)",
    "frequency": r"freq|frec|frek|\bhz\b|\bcps\b|1/[ts]\b|rad/s|^f\b|omega|^ω",
    "period": r"^(?:[a-z]+ ){0,2}(?:p[eé]r[ií]od|periyot|per\b)|^tn?\b",
    "time": r"^(?:elapsed )?(?:time|tiempo|tempo?s?|zeit|zaman|sec(?:ond)?s?)\b(?! ?(?:ser|hist))",
    "index": r"^(?:n|no|i|id|#|index|sample|step|point|row|unnamed\W+0)\W*$",
    "counts": r"\bcounts?\b|\bvolts?\b",
    "velocity": rf"\bvel|\bp?s ?v\b|\bpgv\b|^v\b ?[(\[]|{_LENGTH} ?/ ?{_SECOND}\b",
    "displacement": r"\bdisp?\b|\bdispl|\bdespl|\bs ?d\b|\bpgd\b|[(\[](?:[cm]?m|in|ft)[)\]]",
    "acceleration": r"\bacc|\bacel|\bp?s ?[ae]e?\b|^a\b|\bivme|beschl",
}
_PATTERNS = {quantity: re.compile(words) for quantity, words in _WORDS.items()}

_IS = r" ?(?:\((?P<before>m?s)(?:ec)?\w{0,4}\)|\[(?P<inside>m?s)(?:ec)?\])?"
_STEP = re.compile(
    r"(?:\bdt\b|time[ _]?(?:step|increment|interval)|sampl\w{1,4}[ _](?:interval|period)|"
    r"\bdelta(?:[ _]?t)?\b|spaced at|spacing of|intervals of)"
    rf"{_IS}(?:[ \t=:,;]|is|of){{0,40}}?(?P<value>{NUMBER})"
    r"(?![\d/]| ?km| ?deg) ?(?P<after>ms|millis)?"
)
_RATE = re.compile(
    rf"(?:sampl\w{{1,4}}[ _](?:rate|freq\w*)|\bfs\b)(?: ?[(\[]hz[)\]])?[ \t=:,;]+({NUMBER})"
    rf"(?! ?k|\d)|({NUMBER}) ?(?:sps\b|samples ?(?:/|per) ?s)"
)
_COUNT = re.compile(
    r"(?:\bnpts|\bndata|(?:number|no\.) of (?:data|points|samples)(?: points)?)"
    r"[ \t=:,;]+(\d{1,12})\b"
    r"|^\W*(\d{1,12}) (?:points|samples)\b(?! ?(?:/|per|across|a |in ))"
)


def unit_factor(units: str) -> float:
    """Like `to_si`, for any spelling of a unit that a file or a user may give."""
    stated = unit_in(f"({units})") or units
    return _RARE_UNITS.get(stated) or to_si(stated)


def unit_in(text: str) -> str | None:
    """The unit of acceleration that a label or a line states, if it states exactly one."""
    return stated_unit([text])


def stated_unit(lines: Iterable[str]) -> str | None:
    """The one unit that the lines give for the data. That of a quoted peak does not count."""
    found = {unit for line in _prose(lines) for unit in _units_in(line)}
    return found.pop() if len(found) == 1 else None


def _units_in(line: str) -> Iterator[str]:
    peak = _ABOUT_A_PEAK.search(line)
    for match in _ACCELERATION_UNIT.finditer(line):
        quoted = _AFTER_A_NUMBER.search(line[: match.start()]) and match[0][0] not in "([i"
        of_the_peak = peak and peak.start() <= match.start() < peak.end()
        if quoted or of_the_peak or _SCALED.match(line, match.end()):
            continue
        if match["length"]:
            yield match["length"].replace("μ", "u") + "/s2"
        else:
            yield match["g"] or ("cm/s2" if match["gal"] else "%g")


def settle_unit(stated: str | None, given: str | None) -> str:
    """The file's own unit, or else the user's. None is ever guessed."""
    if stated and given and unit_factor(stated) != unit_factor(given):
        warnings.warn(f"A file states its unit, {stated}, so {given} is not used.", stacklevel=2)
    if unit := stated or given:
        return unit
    raise ValueError("Give `units`, such as g, m/s2 or cm/s2: the file states no unit.")


def quantity_of(label: str) -> Quantity:
    """What a column holds. Its unit outranks its name: Eurocode's Sd (g) is an acceleration."""
    if unit_in(label):
        return "acceleration"
    words = label[:PROSE_LENGTH].lower().replace("_", " ").strip()
    return next((name for name, pattern in _PATTERNS.items() if pattern.search(words)), "unknown")


def other_motion(lines: Iterable[str]) -> Quantity | None:
    """Velocity, displacement or counts, if the lines speak of that and not of acceleration."""
    prose = [line for line in _prose(lines) if not _ABOUT_A_PEAK.search(line)]
    prose = [line for line in prose if not re.search(r"vs_?30|shear.wave|count\W+\d", line)]
    text = "\n".join(prose)
    if re.search(r"\b(?:in|raw|units?\W+|digital) ?counts\b|[(\[]counts[)\]]", text):
        return "counts"
    if stated_unit(prose) or re.search(r"(?m)^(?!\W*(?:veloc|displac)).*\bacc", text):
        return None
    if re.search(rf"\bveloc|(?:\bin |units?\W+(?:of )?|[(\[]){_LENGTH}/{_SECOND}\b", text):
        return "velocity"
    return "displacement" if re.search(r"\bdisplac", text) else None


def seconds_per_unit(label: str) -> float:
    if re.search(r"[(\[]min", label.lower()):
        return 60.0
    return 0.001 if re.search(r"\b(?:ms|msec|millisec\w*)\b|_ms\b", label.lower()) else 1.0


def stated_time_step(lines: Iterable[str]) -> float | None:
    steps = set()
    for line in _prose(lines):
        for match in _STEP.finditer(line):
            in_ms = match["after"] or "ms" in (match["before"], match["inside"])
            steps.add(round(to_float(match["value"]) / (1000 if in_ms else 1), 12))
        for match in _RATE.finditer(line):
            if rate := to_float(match[1] or match[2]):
                steps.add(round(1 / rate, 12))
    if len(steps) > 1:
        listed = " and ".join(f"{step:g} s" for step in sorted(steps)[:2])
        raise ValueError(f"The header gives two time steps, {listed}: delete the wrong one.")
    return steps.pop() if steps else None


def time_step_of(times: Array) -> float:
    """The step of a column of times, which must be even."""
    if len(times) < 2:
        raise ValueError("A record needs at least two samples.")
    steps = np.diff(times)
    dt = (times[-1] - times[0]) / len(steps)
    drift = np.abs(times - times[0] - dt * np.arange(len(times))).max()
    # Times are printed with few digits, but one missing row shifts some by at least half a step.
    if not dt > 0 or not drift <= 0.2 * dt:
        worst = int(np.abs(steps - np.median(steps)).argmax())
        raise ValueError(
            f"The times are not evenly spaced: {times[worst]:g} s is followed by "
            f"{times[worst + 1]:g} s, where the usual step is {np.median(steps):g} s."
        )
    return float(f"{dt:.9g}")


def stated_count(lines: Iterable[str]) -> int | None:
    matches = filter(None, map(_COUNT.search, _prose(lines)))
    return next((int(match[1] or match[2]) for match in matches), None)


def _prose(lines: Iterable[str]) -> Iterator[str]:
    return (re.sub(" +", " ", line[:PROSE_LENGTH]).strip().lower() for line in lines)
