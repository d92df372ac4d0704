"""Where the benchmarks keep slow results, and how they put theirs into the manual.

A page asks for a result by its title. What lies between the two markers is replaced:

    <!-- result: Peak memory of the command -->
    <!-- end -->
"""

import platform
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import joblib

import fdsc

ROOT = Path(__file__).resolve().parents[1]
FOLDER = ROOT / "build-benchmarks"
FIGURES = ROOT / "docs" / "figures"

# For peers and simulated inputs only: fdsc's own results are computed on every run.
cached = joblib.Memory(FOLDER, verbose=0).cache


def publish(title: str, text: str) -> bool:
    """Put text between the title's markers, and return whether any page has them."""
    is_wanted = False
    place = re.compile(rf"(<!-- result: {re.escape(title)} -->\n).*?(<!-- end -->)", re.DOTALL)
    for page in (ROOT / "README.md", *(ROOT / "docs").rglob("*.md")):
        new, found = place.subn(
            lambda old: f"{old[1]}\n{text}\n\n{old[2]}", page.read_text("utf-8")
        )
        if found:
            page.write_text(new, "utf-8")
            print(f"Updated {page.relative_to(ROOT)}: {title}", file=sys.stderr)
            is_wanted = True
    return is_wanted


def machine() -> str:
    """The CPU, and how fdsc uses it."""
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text() if info.exists() else "")
    cpu = model[1] if model else platform.machine()
    return f"{cpu}, `{fdsc.instruction_set()}`, threads: {fdsc.default_threads()}"


def caption(title: str) -> str:
    """The title, with the command and the machine that gave the result."""
    command = " ".join([f"python benchmarks/{Path(sys.argv[0]).name}", *sys.argv[1:]])
    return f"*{title}.* From `{command}` ({machine()})."


def _printed(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    table = "\n".join(f"| {' | '.join(line)} |" for line in [header, ["---"] * len(header), *rows])
    print(f"### {title}\n\n{table}\n", flush=True)
    return table


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print a Markdown table under a heading, and put it into the manual."""
    if not publish(title, f"{_printed(title, header, rows)}\n\n{caption(title)}"):
        print(f"No page asks for: {title}", file=sys.stderr)


def plot_table(
    name: str,
    title: str,
    header: Sequence[str],
    rows: Sequence[Sequence[str]],
    *,
    logarithmic: bool = False,
) -> None:
    """Print a table, and put it into a page of docs/ as the plot `figures/NAME.svg`."""
    from plots import save_table_plot

    _printed(title, header, rows)
    if publish(title, f"![{title}](figures/{name}.svg)\n\n{caption(title)}"):
        save_table_plot(FIGURES / f"{name}.svg", header, rows, logarithmic=logarithmic)
