"""The direction of a component, from its label, its file's name or a comment."""

import re
from collections.abc import Sequence

from gm_pipelines.io.text import PROSE_LENGTH

_VERTICAL = r"[vzu]|u-?d[12]?|up(?:-?down)?|dw?n|down|vert(?:icale?)?|ver|vrt|[behs][hnlg]z"
_HORIZONTAL = (
    r"h[12]|[xyne]|n-?s[12]?|e-?w[12]?|f[np]|north(?:-?south)?|east(?:-?west)?|[behs][hnlg][en12]"
)
# These are horizontal as a component's name, but in a file's name they may mean anything.
_ALSO_HORIZONTAL = (
    r"[hltrsw]|[lt]1|s-?n|w-?e|south|west|long\w*|tran\w*|radial|hor\w*"
    r"|[ns]\d\d?[ew]|\d{3}|\d?0|\d\d|\d+ ?deg\w*"
)
_DIRECTION = rf"{_HORIZONTAL}|{_VERTICAL}"
# Not digits alone: record_001 and record_002 are two recordings, not two azimuths.
_IN_A_NAME = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?<!scaled)(?:^|[-_. ]+)({_DIRECTION})$",
        r"(dwn|vrt|(?<=\d)(?:u[dp]|ns|ew|h[12]))$",
        rf"(?<!scaled)[-_. ]+(?!u[-_. ]|north|east)({_DIRECTION})(?=[-_. (])",
        r"^(h[12]|v|vert(?:ical)?|ud|ns|ew)[-_. ]+",
    )
]
_WORD = re.compile(
    rf"(?<![a-z\d/'])(?:{_DIRECTION}|[lt]|long\w*|tran\w*|[ns]\d\d[ew])(?![a-z\d/])", re.IGNORECASE
)
_LIST = re.compile(
    r"(?i)(?:\b(?:comp(?:onent\w*)?|columns?|chan(?:nels?)?|orienta\w+|dir(?:ection)?s?|axis)"
    r"|sequence)\b[ \d?]{0,4}[.:=,]*(.*)"
)
_COLUMN_IS = re.compile(
    rf"(?i)\bcol(?:umn|\.)? ?\d? ?(?:contains|holds|is|[-:=]) ?(?:the )?({_WORD.pattern})"
)


def is_vertical(component: str) -> bool:
    pattern = rf"(?:.*[ _-])?(?:{_VERTICAL}|[a-z][a-z]z|[uvz]\d)(?:\d\d|[.+-]+\d*)?"
    return re.fullmatch(pattern, component[-40:].strip().lower()) is not None


def is_horizontal(component: str) -> bool:
    """Whether the name says so. One such as `3` or `B` is neither horizontal nor vertical."""
    pattern = rf"(?:{_HORIZONTAL}|{_ALSO_HORIZONTAL})[.+-]*"
    return re.fullmatch(pattern, component[-40:].strip().lower()) is not None


def split_component(name: str) -> tuple[str, str]:
    """A name such as `suite-03_H1` or `eq1_V_scaled` as its recording and its component, if any."""
    for pattern in _IN_A_NAME:
        if match := pattern.search(name):
            return name[: match.start()] + name[match.end() :], match[1]
    return name, ""


def in_label(label: str) -> str:
    """The direction that a column's label names, as `az`, `AccZ (g)` and `Vertical acc.` do."""
    bare = re.sub(r"(?i)acc?el[a-z]*|acc|^a(?=[xyzuvne]\b|[xyz]_)", " ", label[:100])
    found = _WORD.findall(bare)
    return found[-1] if found else ""


def in_notes(notes: Sequence[str], count: int) -> list[str]:
    """The directions of `count` columns, if the lines above them name just so many."""
    lines = [note[:PROSE_LENGTH] for note in notes]
    text = " ".join(line.lstrip("#%$!* ") for line in lines)
    listed = [match[1] for line in lines if (match := _LIST.search(line))]
    lists = [[word for word in _WORD.findall(rest) if word != "t"] for rest in listed]
    if count == 1 and not re.search("(?i)horiz", text):
        lists.append(re.findall(r"(?i)\b(vertical)\b(?! array)", text)[:1])
    candidates = [_COLUMN_IS.findall(text), *lists]
    return next((words for words in candidates if len(words) == len(set(words)) == count), [])
