"""Run the benchmarks, and print a Markdown table for each area."""

import argparse
import os
import platform
from importlib import import_module
from pathlib import Path


def main() -> None:
    """Run the areas named on the command line, or all of them."""
    files = sorted(Path(__file__).parent.glob("*.py"))
    areas = [path.stem for path in files if "\ndef measure(" in path.read_text(encoding="utf-8")]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("areas", nargs="*", metavar="AREA", help=f"any of {', '.join(areas)}; default: all")
    chosen = parser.parse_args().areas or areas
    if unknown := set(chosen) - set(areas):
        parser.error(f"no area {', '.join(sorted(unknown))}; choose from {', '.join(areas)}")
    print(f"{platform.platform(terse=True)}, {os.cpu_count()} cores, Python {platform.python_version()}")
    for area in chosen:
        print(f"\n## {area}\n\n| What | Measured | Target | Note |\n|---|---|---|---|", flush=True)
        for row in import_module(f"benchmarks.{area}").measure():
            print(f"| {' | '.join(map(str, row))} |", flush=True)


if __name__ == "__main__":
    main()
