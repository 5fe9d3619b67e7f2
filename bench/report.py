"""The jobs' figures as the tables of benchmarks.md, and as its chart."""

import json
import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from job import Result
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

Limits = dict[str, float]
Groups = dict[str, dict[str, Result]]


def save(record: dict[str, Any], path: Path) -> None:
    """With four digits, and a line for each part, so that redoing one changes one line."""
    rounded = json.loads(json.dumps(record), parse_float=lambda text: float(f"{float(text):.4g}"))

    def lines(members: dict[str, Any]) -> str:
        pairs = (json.dumps({name: value}, ensure_ascii=False) for name, value in members.items())
        return ",\n".join(pair[1:-1] for pair in pairs)

    parts = [f'"{name}": {{\n{lines(rounded.pop(name))}\n}}' for name in ("jobs", "studies")]
    draft = path.with_suffix(".draft")
    draft.write_text("{\n" + ",\n".join([lines(rounded), *parts]) + "}\n")
    draft.replace(path)


def grouped(record: dict[str, Any], titles: list[str]) -> Groups:
    """Every group is there, even if none of its jobs has figures."""
    groups: Groups = {}
    for title in titles:
        group, name = title.split(": ", 1)
        results = groups.setdefault(group, {})
        if title in record["jobs"]:
            results[name] = record["jobs"][title]
    return groups


def digits(number: float) -> str:
    decimals = 0 if number >= 99.95 else 1 if number >= 9.995 else 2
    return f"{number:,.{decimals}f}"


def times(ratio: float) -> str:
    return f"{ratio:,.0f}×" if ratio >= 19.95 else f"{ratio:.1f}×"


def ratio(result: Result, peer: Result) -> float:
    """A peer that is a command, and so has a peak memory, meets the whole command."""
    return peer["seconds"] / result["whole" if "memory" in peer else "kernel"]


def speed_up(result: Result) -> float | None:
    """Over the fastest peer."""
    return min((ratio(result, peer) for peer in result["peers"] if peer["rival"]), default=None)


def share(result: Result, limits: Limits) -> tuple[float, str]:
    """Of the limit that the job comes closest to."""
    return max(
        (need / limits[name] / result["kernel"], name) for name, need in result["work"].items()
    )


def summary(result: Result, limits: Limits) -> str:
    peers = [f"{times(ratio(result, peer))} {peer['name']}" for peer in result["peers"]]
    return "; ".join(
        [f"{digits(result['kernel'] * 1e3)} ms", "{:.0%} {}".format(*share(result, limits)), *peers]
    )


def peer_cell(result: Result, name: str) -> str:
    for peer in result["peers"]:
        if peer["name"] == name:
            memory = f" in {peer['memory']:.0f} MiB" if "memory" in peer else ""
            return f"{digits(peer['seconds'] * 1e3)}{memory}, **{times(ratio(result, peer))}**"
    return ""


def table(results: dict[str, Result], limits: Limits) -> Iterator[str]:
    peers = list(dict.fromkeys(peer["name"] for each in results.values() for peer in each["peers"]))
    header = ["Job", "Kernel", "Whole", "MiB", "At ten times", "Of the limit", *peers]
    yield "| " + " | ".join(header) + " |\n|" + "---|" * len(header)
    for name, result in results.items():
        cells = [
            name,
            *(digits(result[each] * 1e3) for each in ("kernel", "whole")),
            f"{result['memory']:.0f}",
            ", ".join(map(times, result["growth"].values())),
            "{:.0%} {}".format(*share(result, limits)),
            *(peer_cell(result, peer) for peer in peers),
        ]
        yield "| " + " | ".join(cells) + " |"
    ratios = [each for each in map(speed_up, results.values()) if each]
    if len(ratios) >= 8:
        yield f"\nGeometric mean over the fastest peer: {times(statistics.geometric_mean(ratios))}."


def targets(groups: Groups, limits: Limits) -> Iterator[str]:
    aimed = 0
    missed = []
    for group, results in groups.items():
        for name, result in results.items():
            aimed += bool(result["target"] or result["target_share"])
            if (speed_up(result) or 0) < result["target"]:
                missed.append(f"- {group}: {name} (the target is {result['target']:g}×)")
            elif share(result, limits)[0] < result["target_share"]:
                missed.append(f"- {group}: {name} (the target is {result['target_share']:.0%})")
    yield f"{aimed - len(missed)} of the {aimed} jobs that have a target meet it."
    if missed:
        yield from ["These fall short:\n", *missed]


def style_of(peer: str) -> tuple[str, dict[str, Any]]:
    marks = {"OpenCV": ("o", "#0072b2"), "OpenCV, OpenCL": ("s", "#56b4e9")}
    marks |= {"pyclesperanto": ("^", "#e69f00"), "libvips": ("D", "#cc79a7")}
    label = "libvips" if peer.startswith("libvips") else peer
    marker, colour = marks.get(label, ("P", "#009e73"))
    label = label if label in marks else "NumPy, SciPy, scikit-image"
    return label, {"marker": marker, "color": colour, "linestyle": "", "markersize": 6}


def plot(axes: Axes, rows: list[tuple[str, Result | None]]) -> None:
    """A row without a result is a group's heading."""
    for y, (_, result) in enumerate(rows):
        if result is None:
            continue
        axes.axhline(y, color="#eeeeee", zorder=0)
        if result["target"]:
            axes.plot(result["target"], y, "|", color="black", markersize=11)
        for peer in result["peers"]:
            if peer["rival"]:
                axes.plot(ratio(result, peer), y, **style_of(peer["name"])[1])
    axes.set(xscale="log", ylim=(len(rows), -1), xlabel="plenor's speed-up")
    axes.set_yticks(range(len(rows)), [name for name, _ in rows], fontsize=9)
    for label, (_, result) in zip(axes.get_yticklabels(), rows, strict=True):
        label.set_fontweight("normal" if result else "bold")
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.tick_params(axis="y", length=0)
    axes.tick_params(axis="x", which="minor", labelbottom=False)
    axes.grid(axis="x", color="#dddddd")
    axes.axvline(1, color="#555555", linewidth=1)
    axes.spines[["top", "left", "right"]].set_visible(False)


def draw(groups: Groups, path: Path) -> None:
    """In two columns, which break between groups."""
    groups = {group: results for group, results in groups.items() if results}
    total = sum(1 + len(results) for results in groups.values())
    columns: list[list[tuple[str, Result | None]]] = [[], []]
    side = 0
    for group, results in groups.items():
        side |= bool(columns[0]) and len(columns[0]) + len(results) / 2 > total / 2
        columns[side] += [
            (group, None),
            *((name, each) for name, each in results.items() if speed_up(each)),
        ]
    columns = [rows for rows in columns if rows] or [[]]
    figure = Figure((13, 1.5 + 0.21 * max(map(len, columns))), layout="constrained")
    for axes, rows in zip(
        figure.subplots(1, len(columns), sharex=True, squeeze=False)[0], columns, strict=True
    ):
        plot(axes, rows)
    peers = (
        peer for results in groups.values() for each in results.values() for peer in each["peers"]
    )
    styles = dict(style_of(peer["name"]) for peer in peers if peer["rival"])
    styles["target"] = {"marker": "|", "color": "black", "linestyle": "", "markersize": 11}
    handles = [Line2D([], [], label=label, **style) for label, style in styles.items()]
    figure.legend(handles=handles, loc="outside upper center", ncols=len(handles), frameon=False)
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, dpi=90)
