"""The outcome of one rule."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

# A value that sits on its limit must not fail by rounding in the last bits.
_ROUNDING = 1e-9
#: A value, and where it was found.
Located = tuple[float, str]


@dataclass(frozen=True)
class Finding:
    """`margin` is the room to spare as a share of the limit; None means not checked."""

    rule: str
    requirement: str
    found: str
    margin: float | None = None

    @property
    def passed(self) -> bool | None:
        return None if self.margin is None else self.margin >= -_ROUNDING

    @property
    def verdict(self) -> str:
        return {True: "pass", False: "FAIL", None: "not checked"}[self.passed]

    @property
    def margin_text(self) -> str:
        if self.margin is None:
            return "–"
        return f"{'+' if self.passed else '-'}{abs(self.margin):.1%}"


def _judged(
    sign: int, rule: str, requirement: str, limit: float, form: str, values: Iterable[Located]
) -> Finding:
    """Judge the worst of the `values`, shown by the format string `form`, if there are any."""
    if not (values := list(values)):
        return Finding(rule, requirement, "nothing to judge")
    value, where = (min if sign > 0 else max)(values)
    found = f"{form.format(value)} {where}".strip()
    return Finding(rule, requirement, found, sign * (value / limit - 1))


at_least, at_most = partial(_judged, 1), partial(_judged, -1)


def failures(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.passed is False]
