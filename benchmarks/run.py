"""Time certeza beside its peers, and print the tables of docs/benchmarks.md."""

import argparse
import os
import re
import sys
import traceback
from pathlib import Path
from tempfile import TemporaryDirectory

from parts import ROOT, Bench

from certeza.mcmc import toolchain

PARTS = [
    *("job", "notebook", "large", "areas", "series", "census", "start", "growth"),
    *("commands", "weighting", "maps", "surveys", "pages"),
]


def line(cells):
    return f"| {' | '.join(cells)} |"


def printed(rows):
    """The table, with a rule under its headings. Each row is printed as soon as it is known."""
    table = []
    for row in rows:
        for each in [row] if table else [row, ["---"] * len(row)]:
            table.append(each)
            print(line(each), flush=True)
    return table


def with_targets(headings, _rule, *rows):
    for row in rows:
        cell = dict(zip(headings, row, strict=True))
        if cell.get("Target"):
            work = f"{row[0]}, {cell['Rows']} rows" if "Rows" in cell else row[0]
            cost = ", ".join(cell[name] for name in ("Time", "Memory") if name in cell)
            yield [work, f"{cell['Ratio']} times" if "Ratio" in cell else cost, cell["Target"]]


def renew(page, part, table):
    marked = re.compile(rf"(<!-- {part} -->\n).*?(<!-- end -->)", re.S)
    page.write_text(marked.sub(lambda m: f"{m[1]}\n{table}\n\n{m[2]}", page.read_text()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, required=True, help="holds data/ and baseline/")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--scale", type=float, default=1, help="of the four large jobs")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--write", action="store_true", help="renew docs/benchmarks.md's tables")
    options, failed, targets = parser.parse_args(), [], []
    # Otherwise every process on either side would compile its Python source again.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    toolchain.executables(toolchain.all_programs())
    for part in options.only:
        print(f"\n{part}\n")
        try:
            with TemporaryDirectory() as work:
                table = printed(getattr(Bench(options, Path(work)), part)())
        except Exception:
            # The other parts are still worth having.
            traceback.print_exc()
            failed.append(part)
            continue
        targets += with_targets(*table)
        if options.write:
            renew(ROOT / "docs" / "benchmarks.md", part, "\n".join(map(line, table)))
    print("\nAll targets\n")
    printed([["Work", "Measured", "Target"], *targets])
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
