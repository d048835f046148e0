"""What the text above a record's samples states."""

import re
from contextlib import suppress
from datetime import UTC
from typing import Any

from gm_pipelines.io.numerals import NUMBER, to_float


class Header:
    """Each method takes a pattern, and gives what the first group of its first match holds."""

    def __init__(self, text: str) -> None:
        self.text = text[:20_000]

    def find(self, pattern: str) -> str:
        match = re.search(pattern, self.text, re.IGNORECASE | re.MULTILINE)
        return " ".join((match[1] or "").split()).strip(' ,;"') if match else ""

    def required(self, pattern: str, what: str) -> str:
        if found := self.find(pattern):
            return found
        raise ValueError(f"The header does not give {what}.")

    def number(self, pattern: str) -> float | None:
        match = re.match(NUMBER, self.find(pattern))
        return to_float(match[0]) if match else None

    def time(self, pattern: str) -> float | None:
        from dateutil.parser import parse

        with suppress(ValueError, OverflowError):
            return parse(self.find(pattern).replace("_", "T")).replace(tzinfo=UTC).timestamp()
        return None


def identify(
    event: str, station: str, epicentral_km: float | None = None, **facts: Any
) -> dict[str, Any]:
    """A channel's metadata, with the name by which the components of one recording meet."""
    if epicentral_km is not None:
        facts |= {"distance_km": epicentral_km, "distance_type": "Repi"}
    recording = f"{event}, {station}" if event and station else ""
    return {"event": event, "station": station, "recording": recording, **facts}
