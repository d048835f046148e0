"""The outcome of one rule."""

from collections.abc import Iterable
from dataclasses import dataclass

# A value that sits on its limit must not fail by rounding in the last bits.
_ROUNDING = 1e-9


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


def at_least(
    rule: str, requirement: str, limit: float, form: str, values: Iterable[tuple[float, str]]
) -> Finding:
    """Judge the smallest of some (value, where) pairs, shown by the format string `form`."""
    value, where = min(values)
    return Finding(rule, requirement, f"{form.format(value)} {where}".strip(), value / limit - 1)


def at_most(
    rule: str, requirement: str, limit: float, form: str, values: Iterable[tuple[float, str]]
) -> Finding:
    """Judge the largest of some (value, where) pairs, shown by the format string `form`."""
    value, where = max(values)
    return Finding(rule, requirement, f"{form.format(value)} {where}".strip(), 1 - value / limit)


def failures(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.passed is False]
