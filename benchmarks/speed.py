"""Speed beside the peers, then the cost of every public function and command.

    python -m pip install -r benchmarks/requirements.txt
    python -m benchmarks.speed [NAME ...]

Everything runs on one core, but for the rows that compare two cores with one.
"""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import options, process
from benchmarks.table import print_cells, print_rows


def main() -> None:
    # Libraries size their thread pools as they are imported.
    os.environ.update(dict.fromkeys(process.THREAD_VARIABLES, "1"))
    from benchmarks import speed_bars, speed_costs

    parser = options.parser(__doc__)
    parser.add_argument("--wavefield-model", default="wavefield-campi-flegrei", type=options.model)
    parser.add_argument("--released", type=Path, help="a checkout of an earlier release")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to see that it runs")
    groups = {"bars": list(speed_bars.BARS), "costs": list(speed_costs.NAMES)}
    settings = options.parse_with_names(parser, [*groups, *groups["bars"], *groups["costs"]])
    wanted = {name for given in settings.names for name in groups.get(given, [given])}
    bars, costs = ([name for name in names if name in wanted] for names in groups.values())
    with TemporaryDirectory() as folder:
        bench = speed_costs.Bench(settings, Path(folder))
        held = not bars or print_rows(row for name in bars for row in speed_bars.BARS[name](bench))
        if costs:
            rows = (cells for name in costs for cells in bench.costs(name))
            print_cells(("Call", "Input", "CPU (s)", "Peak memory of the process (MB)"), rows)
    sys.exit(not held)


if __name__ == "__main__":
    main()
