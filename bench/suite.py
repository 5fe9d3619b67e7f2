"""Runs each job beside its peers, checks that the answers agree, and writes the table and chart.

Words choose the jobs whose titles hold them, as in `sobel "uint8: median"`. The other jobs keep
their recorded figures. The word `limits` measures the device's limits again.
"""

import argparse
import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from importlib import metadata
from pathlib import Path
from typing import Any

import cascade
import cpi_jobs
import filters
import harness
import large_files
import opencl_peers
import pixels
import report
import stereo
from job import DisagreementError, Inputs, Job, Stage, measure

RECORD_VERSION = 1
PEER_PACKAGES = ["numpy", "scipy", "scikit-image", "opencv-python-headless", "pyclesperanto"]


def all_jobs() -> list[Job]:
    modules = cpi_jobs, filters, pixels, stereo, cascade, large_files
    return [job for module in modules for job in module.jobs()]


def choose_device(index: int | None) -> dict[str, Any]:
    chosen = [each for each in harness.usable_devices() if index in (None, each["index"])]
    if not chosen:
        sys.exit("there is no such usable OpenCL device: see `plenor devices`")
    return min(chosen, key=lambda each: each["kind"] != "gpu")


def describe_machine(device: dict[str, Any]) -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = [line.split(":", 1)[1].strip() for line in lines if line.startswith("model name")]
    processor = names[0] if names else platform.machine()
    flags = {word for line in lines if line.startswith("flags") for word in line.split()}
    if "avx2" in flags:
        processor += " with AVX-512" if "avx512bw" in flags else " with AVX2"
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
    """The figures so far if only some jobs are redone, and otherwise none."""
    if not partial or not path.exists():
        return {**setting, "jobs": {}}
    record = json.loads(path.read_text())
    if any(record.get(name) != value for name, value in setting.items()):
        sys.exit(f"{path} is from another machine or scale: run every job, or choose --output")
    return record


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("bench/run", description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--list", action="store_true", help="print the jobs' titles")
    parser.add_argument("--quick", action="store_true", help="small data, to try the suite out")
    parser.add_argument("--device", type=int, help="an index of `plenor devices`; a GPU by default")
    parser.add_argument("--output", type=Path, help="a folder; docs, or build/bench if quick")
    parser.add_argument("--scratch", help="a folder with room for 6 GB")
    return parser.parse_args()


def choose_jobs(words: list[str]) -> list[Job]:
    def matches(word: str, job: Job) -> bool:
        return word.lower() in job.title.lower()

    for word in words:
        if word != "limits" and not any(matches(word, job) for job in all_jobs()):
            sys.exit(f"no job's title holds '{word}': see --list")
    return [job for job in all_jobs() if any(matches(word, job) for word in words or [""])]


def main() -> None:
    harness.free_blas()
    options = parse_arguments()
    jobs = choose_jobs(options.words)
    if options.list:
        print(*(job.title for job in jobs), sep="\n")
        return
    # The command does this for itself. The peers on the same driver get the same help.
    if len(os.sched_getaffinity(0)) == os.cpu_count():
        os.environ.setdefault("POCL_AFFINITY", "1")
    device = choose_device(options.device)
    opencl_peers.start(device)
    folder = options.output or harness.ROOT / ("build/bench" if options.quick else "docs")
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "benchmarks.json"
    setting = {
        "version": RECORD_VERSION,
        "machine": describe_machine(device),
        "quick": options.quick,
    }
    record = open_record(path, setting, partial=bool(options.words))
    record["peers"] = peer_versions()
    if "limits" not in record or "limits" in options.words:
        gauge = harness.PROGRAM.with_name("plenor-limits")
        record["limits"] = json.loads(subprocess.check_output([gauge, str(device["index"])]))

    failures = []
    with tempfile.TemporaryDirectory(dir=options.scratch) as scratch:
        stage, inputs = Stage(Path(scratch), device, options.quick), Inputs(Path(scratch))
        for job in jobs:
            start = time.perf_counter()
            try:
                record["jobs"][job.title] = measure(job, stage, inputs)
                outcome = report.summary(record["jobs"][job.title], record["limits"])
            except DisagreementError as error:
                record["jobs"].pop(job.title, None)
                failures.append(job.title)
                outcome = str(error)
            print(f"[{time.perf_counter() - start:3.0f} s] {job.title}: {outcome}", flush=True)
            report.save(record, path)
    report.save(record, path)
    print(report.write(record, [job.title for job in all_jobs()], folder))
    if failures:
        sys.exit(f"The answers differ, so these have no figures: {'; '.join(failures)}")


if __name__ == "__main__":
    main()
