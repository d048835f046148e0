"""The summary of a strong-motion dataset, and its card."""

import re
from collections import Counter
from dataclasses import dataclass, field

from gm_pipelines import __version__
from gm_pipelines.training.parquet import FORMAT_VERSION
from gm_pipelines.training.splits import SPLITS
from gm_pipelines.training.strong_motion.waveform import DT, MOST_SAMPLES

REJECTED_FILE = "rejected.csv"
_SHOWN = 5


@dataclass
class RecordsSummary:
    """What went into a dataset, by split, and each file that did not, with the cause."""

    horizontals: Counter[str] = field(default_factory=Counter)
    verticals: Counter[str] = field(default_factory=Counter)
    earthquakes: Counter[str] = field(default_factory=Counter)
    providers: Counter[str] = field(default_factory=Counter)
    rejected: list[tuple[str, str]] = field(default_factory=list)
    without_earthquake: int = 0
    not_in_flatfile: int = 0

    def __str__(self) -> str:
        lines = [
            f"{split}: {self.horizontals[split]:,} horizontals and {self.verticals[split]:,} "
            f"verticals of {self.earthquakes[split]:,} earthquakes"
            for split in SPLITS
        ]
        if self.rejected:
            lines += [f"{len(self.rejected):,} rejected, all listed in {REJECTED_FILE}:"]
        return "\n".join([*lines, *self.first_rejections(), *self.cautions()])

    def first_rejections(self) -> list[str]:
        """One file for each of the first few kinds of cause."""
        examples: dict[str, str] = {}
        for file, cause in self.rejected:
            examples.setdefault(re.sub(r"[\d.,]+", "", cause)[:20], f"  {file}: {cause}")
        return list(examples.values())[:_SHOWN]

    def cautions(self) -> list[str]:
        cautions = {
            "name no earthquake. Each recording then counts as its own, so one earthquake may "
            "lie in several splits: name them in a flatfile.": self.without_earthquake,
            "are not in the flatfile.": self.not_in_flatfile,
        }
        return [f"{count:,} records {text}" for text, count in cautions.items() if count]


def dataset_card(summary: RecordsSummary) -> str:
    """README.md, whose front matter tells `datasets` which files make each split."""
    splits = [split for split in SPLITS if summary.earthquakes[split]]
    files = "\n".join(f"  - split: {split}\n    path: {split}-*.parquet" for split in splits)
    counts = "\n".join(
        f"| {split} | {summary.horizontals[split]:,} | {summary.verticals[split]:,} "
        f"| {summary.earthquakes[split]:,} |"
        for split in splits
    )
    cautions = "".join(f"\n{caution}\n" for caution in summary.cautions())
    return f"""\
---
format_version: {FORMAT_VERSION}
tags: [earthquake, ground-motion, gm-pipelines]
configs:
- config_name: default
  data_files:
{files}
---

# Strong-motion records

Prepared by gm-pipelines {__version__}, in its dataset format {FORMAT_VERSION}.

| Split | Horizontals | Verticals | Earthquakes |
|---|---|---|---|
{counts}
{cautions}
## Rows

Each row is one component. Its acceleration in m/s² is `counts * scale`, sampled every `dt`
seconds. The components of one recording share `recording_id`.

## Processing

Records were resampled to {1 / DT:g} Hz with an anti-alias filter, cut to at most {MOST_SAMPLES:,}
samples, and corrected for baseline drift. Repeated waveforms were removed, and the splits are by
earthquake. `{REJECTED_FILE}` gives the cause for each of the {len(summary.rejected):,} rejections.
{_credits(summary.providers)}"""


def _credits(providers: Counter[str]) -> str:
    """Model cards quote this section, so it is left out when no file names its provider."""
    listed = "".join(
        f"- {re.sub(r'[^A-Za-z0-9 .,-]', ' ', name)[:80].strip()}: {count:,} records\n"
        for name, count in providers.most_common(20)
    )
    terms = "Each provider's own terms apply to its records. They have not been checked."
    return listed and f"\n## Credits and terms\n\nAs the files name them:\n\n{listed}\n{terms}\n"
