"""Measures everything on docs/benchmarks.md, and writes that page and the README's figures.

A job is timed beside its peers, whose answers must agree. A study is a script that prints a section
of its own. Words choose the parts whose titles hold them, as in `sobel "uint8: median" live`, and
the other parts keep their recorded figures. The word `limits` measures the device's limits again.
"""

import argparse
import json
import os
import platform
import subprocess
import sys
import tempfile
import time
import traceback
from importlib import metadata
from pathlib import Path
from typing import Any

import cascade
import cpi_jobs
import filters
import harness
import large_files
import opencl_peers
import page
import pairs
import pixels
import report
import stereo
import study
from job import DisagreementError, Inputs, Job, Stage, measure

RECORD_VERSION = 1
DOCS = harness.ROOT / "docs"
PEER_PACKAGES = [
    "numpy",
    "scipy",
    "scikit-image",
    "opencv-python-headless",
    "pyclesperanto",
    "zarr",
]
# By the titles of their sections. Those that the README quotes come first.
STUDIES = {
    "Whole sensors": "cpi_sensors.py",
    "Live CPI": "live.py",
    "Nuclei": "nuclei.py",
    "Triangles": "triangles.py",
    "Stereo accuracy": "stereo.py",
    "Contrast to noise": "cpi_aperture.py",
    "Optical sections": "sections.py",
    "Cameras and binning": "cpi_counts.py",
    "Inspecting and depth": "cpi_analysis.py",
    "Ranks and checkpoints": "clusters.py",
    "Converting files": "formats.py",
    "Cascade accuracy": "cascade.py",
    "Small images": "filters.py",
    "What a call costs": "overhead.py",
    "Starting a driver": "kernel_cache.py",
    "Ctrl-C": "interrupt.py",
    "A simulated discrete GPU": "simulated.py",
}


def all_jobs() -> list[Job]:
    modules = cpi_jobs, pairs, filters, pixels, stereo, cascade, large_files
    return [job for module in modules for job in module.jobs()]


def describe_machine(device: dict[str, Any]) -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = [line.split(":", 1)[1].strip() for line in lines if line.startswith("model name")]
    processor = names[0] if names else platform.machine()
    flags = {word for line in lines if line.startswith("flags") for word in line.split()}
    if "avx2" in flags:
        processor += " with AVX-512" if "avx512bw" in flags else " with AVX2"
    if "hypervisor" in flags:
        processor += ", in a virtual machine"
    driver = device["platform"]
    if device["driver"] not in driver:
        driver += f", {device['driver']}"
    return (
        f"{len(os.sched_getaffinity(0))} cores of {processor}. Device: {device['name']} ({driver})"
    )


def peer_versions() -> str:
    packages = [name for name in PEER_PACKAGES if any(metadata.distributions(name=name))]
    versions = [f"{name} {metadata.version(name)}" for name in packages]
    return ", ".join([*versions, *large_files.vips_version()])


def open_record(path: Path, setting: dict[str, Any], partial: bool) -> dict[str, Any]:
    """The figures so far if only some parts are redone, and otherwise none."""
    if not partial or not path.exists():
        return {**setting, "jobs": {}, "studies": {}}
    record = json.loads(path.read_text())
    if any(record.get(name) != value for name, value in setting.items()):
        sys.exit(f"{path} is from another machine or scale: run every part, or choose --output")
    return record


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("bench/run", description=__doc__)
    parser.add_argument("words", nargs="*")
    harness.add_common_options(parser)
    parser.add_argument("--list", action="store_true", help="print the parts' titles")
    parser.add_argument("--missing", action="store_true", help="only parts that have no figures")
    parser.add_argument("--minutes", type=float, default=1e9, help="start no part after this long")
    parser.add_argument("--page", action="store_true", help="only write the page from the record")
    parser.add_argument("--output", type=Path, help="a folder; docs, or build/bench if quick")
    parser.add_argument("--scratch", help="a folder with room for 8 GB")
    return parser.parse_args()


def choose_titles(words: list[str]) -> list[str]:
    titles = [*(job.title for job in all_jobs()), *STUDIES]
    for word in words:
        if word != "limits" and not any(word.lower() in title.lower() for title in titles):
            sys.exit(f"no part's title holds '{word}': see --list")
    return [each for each in titles if any(word.lower() in each.lower() for word in words or [""])]


def measure_part(title: str, record: dict[str, Any], stage: Stage, inputs: Inputs) -> str:
    """Puts its figures into the record, and gives a line about them."""
    if title in STUDIES:
        record["studies"].pop(title, None)
        record["studies"][title] = study.run(STUDIES[title], stage)
        return "done"
    record["jobs"].pop(title, None)
    job = next(job for job in all_jobs() if job.title == title)
    record["jobs"][title] = measure(job, stage, inputs)
    return report.summary(record["jobs"][title], record["limits"])


def measure_parts(
    titles: list[str], record: dict[str, Any], stage: Stage, path: Path, deadline: float
) -> list[str]:
    """Saves the record after each part. Returns the titles of those that failed or got no time."""
    inputs = Inputs(stage.folder)
    failed: list[str] = []
    for number, title in enumerate(titles):
        start = time.monotonic()
        if start > deadline:
            print("The time is up.")
            return failed + titles[number:]
        try:
            outcome = measure_part(title, record, stage, inputs)
        except (DisagreementError, study.StudyError, SystemExit) as error:
            failed.append(title)
            outcome = f"FAILED: {error}"
        except Exception:
            failed.append(title)
            outcome = f"FAILED: {traceback.format_exc()}"
        print(f"[{time.monotonic() - start:3.0f} s] {title}: {outcome}", flush=True)
        report.save(record, path)
    return failed


def write_pages(record: dict[str, Any], folder: Path) -> None:
    groups = report.grouped(record, [job.title for job in all_jobs()])
    page.write(record, groups, list(STUDIES), folder)
    if folder == DOCS:
        page.update_readme(record, harness.ROOT / "README.md")
    print("", *report.targets(groups, record["limits"]), f"The page is in {folder}", sep="\n")


def main() -> None:
    harness.free_blas()
    options = parse_arguments()
    deadline = time.monotonic() + 60 * options.minutes
    titles = choose_titles(options.words)
    if options.list:
        return print(*titles, sep="\n")
    folder = options.output or (harness.ROOT / "build/bench" if options.quick else DOCS)
    path = folder / "benchmarks.json"
    if options.page:
        return write_pages(json.loads(path.read_text()), folder)

    # The command does this for itself. The peers on the same driver get the same help.
    if len(os.sched_getaffinity(0)) == os.cpu_count():
        os.environ.setdefault("POCL_AFFINITY", "1")
    device = harness.choose_device(options.device)
    opencl_peers.start(device)
    folder.mkdir(parents=True, exist_ok=True)
    machine = describe_machine(device)
    setting = {"version": RECORD_VERSION, "machine": machine, "quick": options.quick}
    record = open_record(path, setting, partial=bool(options.words) or options.missing)
    record["peers"] = peer_versions()
    if "limits" not in record or "limits" in options.words:
        gauge = harness.PROGRAM.with_name("plenor-limits")
        record["limits"] = json.loads(subprocess.check_output([gauge, str(device["index"])]))
    if options.missing:
        titles = [each for each in titles if each not in record["jobs"] | record["studies"]]

    try:
        with tempfile.TemporaryDirectory(dir=options.scratch) as scratch:
            stage = Stage(Path(scratch).absolute(), device, options.quick)
            failed = measure_parts(titles, record, stage, path, deadline)
    finally:
        report.save(record, path)
        # From the rounded figures, as --page makes them.
        write_pages(json.loads(path.read_text(encoding="utf-8")), folder)
    if failed:
        sys.exit(f"These parts were not measured: {'; '.join(failed)}")
    return None


if __name__ == "__main__":
    main()
