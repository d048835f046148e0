"""The damping of a spectrum in a file: used where it is stated, asked for where it may be."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from gm_pipelines.io.numerals import NUMBER, to_float
from gm_pipelines.io.text import PROSE_LENGTH, excerpt

USUAL_DAMPING = 0.05
_LARGEST = 0.5

_WORD = (
    r"(?:\b(?:d(?:a|ä|ae|e)mp|amort|smorz|s[öo]n[üu]m|t[łl]umi|затухан|демпф|απόσβεσ)[^\W\d]*\.?"
    r"|(?:阻尼|減衰|감쇠)[^\W\d]*|[ξζ]|\b(?:xi|ksi|zeta)(?![a-z]))"
)
_PERCENT = r" ?(?:%|(?:per ?cent|pct|pc|prozent|po(?:u?r) ?c[ie]+nto?|per cento)(?![a-z]))"
_FILLER = r"\b(?:ratio|of|is|de|d'|di|du|del|oranı|critical|viscous|value|[dhβ])\b"
_LINK = rf"(?:[ =:,;()\[\]-]|{_FILLER})"
_NAMED = re.compile(
    rf"{_WORD}{_LINK}{{0,40}}?(?P<unit>{_PERCENT}{_LINK}{{0,9}}?)?(?P<after>{NUMBER})"
    rf"(?P<percent>{_PERCENT})?"
    rf"|(?P<before>{NUMBER}){_PERCENT}(?:[ -]|{_FILLER}){{0,9}}?(?>{_WORD})"
    rf"(?!(?:[ =:]|{_FILLER}){{0,9}}?[\d.])"
)
_LISTED = re.compile(rf"(?:[ ,;/&]|and|or)+(\d\d?|0?[.,]\d+)(?:{_PERCENT})?(?=$|[,;]| and| \d)")
_PERCENTAGE = re.compile(rf"({NUMBER}){_PERCENT}")
_RATIO = re.compile(
    r"(?:\b(?:[dhβνλ]|beta|delta|ratio|critical)[ =:,;]{0,9}|^(?:p?s ?[ae])?[ (]*)(0?[.,]\d{1,4})"
    r"(?!\d| ?(?:g|s|sec|m|hz)\b|[,; ]+[-\d.])"
)
_HAZARD = re.compile(r"probab|exceed|\bpoe|hazard|\buhs|\b\d+ ?-?(?:y(?:ea)?rs?|años|ans|jahre)")
_OF_SOMETHING_ELSE = re.compile(r"[ -]?(?:(?:of )?g\b|(?:in|en|/) ?\d|fractile|quantile|ile)")
_BARE_LABEL = re.compile(rf"(?:p?s ?[ae])?[ (,]*({NUMBER}){_PERCENT}\)?(?: ?[(\[].*| g)?")


@dataclass(frozen=True)
class Clues:
    """The words that belong to one spectrum."""

    label: str = ""
    header: Sequence[str] = ()
    #: What columns beside it say of its rows, as "damping=0.02".
    stated: Sequence[str] = ()
    #: Groups of lines, the nearest first.
    notes: Sequence[Sequence[str]] = ()

    @property
    def named(self) -> set[float]:
        """The ratios in the nearest words that name any."""
        nearest_first = [[self.label], self.stated, *self.notes]
        return next(filter(None, map(named_dampings, nearest_first)), set())

    @property
    def dampings(self) -> set[float]:
        """A label such as `Sa 2%` gives the damping too, unless it may be a hazard level."""
        own, beside = _bare_percentages([self.label]), _bare_percentages(self.header)
        may_be_hazard = (beside >= {0.02, 0.1} and USUAL_DAMPING not in beside) or any(
            _HAZARD.search(line) for notes in self.notes for line in _plain(notes)
        )
        return own if own and not may_be_hazard else self.named


def settle_damping(clues: Clues, prose: Sequence[str], given: float | None) -> float:
    """The file's damping, or the user's. It is 5% only if nothing in `prose` may be another."""
    stated = clues.dampings
    if given is not None:
        if len(stated) == 1 and stated == clues.named != {round(given, 9)}:
            raise ValueError(f"`damping` is {given:g}, but the file states {min(stated):g}.")
        return given
    if len(stated) == 1:
        return min(stated)
    lists_hazard = any(re.search("probab|exceed", line) for line in _plain(prose))
    own_lines = [clues.label, *clues.stated]
    for line in _plain([*own_lines, *prose]):
        if (named_dampings([line]) or _possible_dampings(line, lists_hazard)) - {USUAL_DAMPING}:
            raise ValueError(
                f"{excerpt(line)} may state this spectrum's damping. "
                "Give `damping` as a ratio, such as 0.05 for 5%."
            )
    return USUAL_DAMPING


def named_dampings(lines: Iterable[str]) -> set[float]:
    """The ratios that stand beside a word for damping. Two or more of a list, as in `2, 5, 10%`."""
    found = set()
    for line in _plain(lines):
        for match in _NAMED.finditer(line):
            value = to_float(match["after"] or match["before"])
            scale = 100 if match["before"] or match["unit"] or match["percent"] or value >= 1 else 1
            found.add(round(value / scale, 9))
            if other := _LISTED.match(line, match.end()):
                found.add(round(to_float(other[1]) / scale, 9))
            if not _HAZARD.search(line):
                found.update(_percentages(line))
    return {ratio for ratio in found if 0 <= ratio <= _LARGEST}


def without_damping(name: str) -> str:
    """What the names of one spectrum at several dampings have in common."""
    [line] = _plain([name])
    return re.sub(rf"{_WORD}|{NUMBER}{_PERCENT}|\W", "", _NAMED.sub("", line))


def _possible_dampings(line: str, lists_hazard: bool) -> set[float]:
    if re.search(_WORD, line):
        numbers = map(to_float, re.findall(NUMBER, line))
        return {x / 100 if x >= 1 else x for x in numbers if 0 < x <= 100 * _LARGEST}
    if _HAZARD.search(line):
        return set()
    ratios = {x for x in map(to_float, _RATIO.findall(line)) if 0 < x <= 0.3}
    return ratios if lists_hazard else {*ratios, *_percentages(line)}


def _percentages(line: str) -> Iterator[float]:
    for match in _PERCENTAGE.finditer(line):
        ratio = round(to_float(match[1]) / 100, 9)
        if 0 < ratio <= _LARGEST and not _OF_SOMETHING_ELSE.match(line, match.end()):
            yield ratio


def _bare_percentages(labels: Iterable[str]) -> set[float]:
    matches = filter(None, map(_BARE_LABEL.fullmatch, _plain(labels)))
    return {ratio for match in matches for ratio in _percentages(match[0]) if ratio <= 0.3}


def _plain(lines: Iterable[str]) -> Iterator[str]:
    return (re.sub("[ _\t]+", " ", line[:PROSE_LENGTH]).strip().lower() for line in lines)
