"""Writes benchmarks.md from page.md and the record, and repeats a few figures in the README."""

import re
import statistics
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from string import Template
from typing import Any

import report
from report import digits, times

HERE = Path(__file__).parent
BEGIN, END = "<!-- bench/run writes from here -->\n", "<!-- to here -->\n"
ABSENT = "Not measured in this run."
Record = dict[str, Any]


def job_sections(record: Record, groups: report.Groups) -> Iterator[str]:
    for group, results in groups.items():
        table = report.table(results, record["limits"]) if results else [ABSENT]
        yield "\n".join([f"### {group}\n", *table])


def other_machines(folder: Path) -> Iterator[str]:
    """Each saved report of the bundle is a section, with its own headings one level down."""
    for path in sorted(folder.glob("*.md")):
        pieces = path.read_text().partition("\n")[2].split("```")
        pieces[::2] = [re.sub(r"^#", "##", piece, flags=re.MULTILINE) for piece in pieces[::2]]
        yield (
            f"## On {path.stem.replace('-', ' ')}\n\nThis is the report of one run of "
            f"[the bundle](#on-a-machine-that-has-only-a-driver).\n{'```'.join(pieces).rstrip()}"
        )


def write(record: Record, groups: report.Groups, studies: list[str], folder: Path) -> None:
    sections = [f"## {title}\n\n{record['studies'].get(title, ABSENT)}" for title in studies]
    warning = "**A quick run: the data are smaller than the text says.**\n\n"
    text = Template((HERE / "page.md").read_text()).substitute(
        machine=warning * record["quick"] + record["machine"],
        peers=record["peers"],
        **{name: f"{rate / 1e9:.0f}" for name, rate in record["limits"].items()},
        jobs="\n\n".join(job_sections(record, groups)),
        targets="\n".join(report.targets(groups, record["limits"])),
        sections="\n\n".join([*sections, *other_machines(HERE / "reports")]),
    )
    (folder / "benchmarks.md").write_text(text)
    report.draw(groups, folder / "images/benchmarks.png")


def job(title: str, peer: str, time: str, record: Record) -> list[str]:
    result = record["jobs"][title]
    seconds = result[time]
    taken = f"{seconds:.1f} s" if seconds >= 1 else f"{digits(seconds * 1e3)} ms"
    return [taken, f"{times(report.speed_up(result) or 0)} as fast as {peer}"]


def cells(section: str, *first: str) -> list[str]:
    """The rest of the row of a study's table that starts with those cells."""
    start = "| " + " | ".join(first) + " |"
    rows = [line for line in section.splitlines() if line.startswith(start)]
    return [cell.strip() for cell in rows[0].removeprefix(start).split("|")[:-1]]


def sensors(record: Record) -> list[str]:
    section = record["studies"]["Whole sensors"]
    every, some = (cells(section, "256²", "10,240", "100", size) for size in ("`all`", "`24`"))
    return [f"{every[0]} in {every[1]}", f"{some[0]} with `--aperture 24`"]


def live(record: Record) -> list[str]:
    rate = cells(record["studies"]["Live CPI"], "64²", "`all`")[0]
    return [f"{rate} frames a second", "the sensor gives 100,000"]


def filters(record: Record) -> list[str]:
    results = [each for title, each in record["jobs"].items() if title.startswith("Filters")]
    mean = statistics.geometric_mean(report.speed_up(each) or 0 for each in results)
    return ["", f"{times(mean)} as fast as OpenCV"]


def nuclei(record: Record) -> list[str]:
    section, peer = record["studies"]["Nuclei"], "SciPy and scikit-image"
    return [cells(section, "plenor")[0], f"{peer} take {cells(section, peer)[0]}"]


def triangles(record: Record) -> list[str]:
    _, ours, theirs = cells(record["studies"]["Triangles"], "astronaut")
    return [ours, theirs and f"fogleman/primitive reaches {theirs}"]


HEADLINES: dict[str, Callable[[Record], list[str]]] = {
    "[Correlating](#cpi) 10,240 sparse frames at 64²": partial(
        job, "CPI: correlate 64², 1 in 16 lit", "NumPy", "kernel"
    ),
    "[Reconstructing](#whole-sensors) 100 planes at 256²": sensors,
    "[Live CPI](#live-cpi) at 64²": live,
    "[Filters](#filters-uint8) at 4096², geometric mean": filters,
    "[Three steps](#large-files) over a 30,000² TIFF": partial(
        job, "Large files: three steps over a 30,000² TIFF", "libvips", "whole"
    ),
    "[Nuclei](#nuclei) in 512 × 512 × 128 voxels": nuclei,
    "[Stereo](#stereo) at 900 × 750": partial(job, "Stereo: sgm", "OpenCV's SGBM", "kernel"),
    "[Faces](#cascades) at 2560 × 1738": partial(
        job, "Cascades: faces, 2560×1738", "OpenCV", "kernel"
    ),
    "[200 triangles](#triangles) at 256²": triangles,
}


def update_readme(record: Record, path: Path) -> None:
    """A row whose figures were not measured is left out."""
    lines = [f"On {record['machine'].partition('. Device')[0]}:\n"]
    lines.append("| Job | plenor | For comparison |\n|---|---|---|")
    for name, figures in HEADLINES.items():
        with suppress(KeyError, statistics.StatisticsError):
            row = [name.replace("](#", "](docs/benchmarks.md#"), *figures(record)]
            lines.append("| " + " | ".join(row) + " |")
    before, _, rest = path.read_text().partition(BEGIN)
    path.write_text(before + BEGIN + "\n".join(["", *lines, "", END]) + rest.partition(END)[2])
