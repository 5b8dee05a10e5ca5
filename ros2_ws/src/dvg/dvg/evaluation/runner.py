"""Runs a suite on every core, and picks up where an interrupted one left off."""

import hashlib
import json
import multiprocessing
import os
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import dvg
import dvg_sim
from dvg.config import SHIPPED, load_vehicle
from dvg.evaluation import guard_suite, suite
from dvg.evaluation.trial import Trial
from dvg.graph import graph_environment
from dvg_model.runtime.bundle import find_bundle, read_manifest

MAX_WORKERS = 8


def run_suite(trial: Trial, runs: int, journal: Path) -> Iterator[dict[str, Any]]:
    """A row for each run. Each goes into `journal` too, whose rows stand in for runs with just the same set-up."""
    key = _fingerprint(trial)
    lines = journal.read_text(encoding="utf-8").split("\n")[:-1] if journal.exists() else []
    lines = lines[: runs + 1] if lines[:1] == [key] else [key]
    journal.parent.mkdir(parents=True, exist_ok=True)
    with journal.open("w", encoding="utf-8", buffering=1) as file:
        file.write("".join(f"{line}\n" for line in lines))
        yield from map(json.loads, lines[1:])
        for row in _fly_all(trial, range(len(lines) - 1, runs)):
            file.write(json.dumps(row) + "\n")
            yield row


def summarise(trial: Trial, rows: list[dict[str, Any]]) -> dict[str, Any]:
    means = [name for name in ("progress", "speed_mps", "height_m", "guarded_share") if name in rows[0]]
    return {
        "format_version": 1,
        "settings": trial.model_dump(),
        "runs": len(rows),
        "crashes": sum(row["crashed"] for row in rows),
        "min_clearance_m": min(row["min_clearance_m"] for row in rows),
        **{name: float(np.mean([row[name] for row in rows])) for name in means},
        **(guard_suite.figures(rows) if trial.suite == "guard" else {}),
        "rows": rows,
    }


def _fly_all(trial: Trial, runs: range) -> Iterator[dict[str, Any]]:
    fly = partial((guard_suite if trial.suite == "guard" else suite).fly_run, trial)
    batch = 1 if trial.suite == "guard" else suite.RUNS_PER_SCENE
    workers = min(len(os.sched_getaffinity(0)), MAX_WORKERS, len(runs) // max(batch, 4))
    if workers < 2:
        yield from map(fly, runs)
        return
    os.environ.update(graph_environment(), LP_NUM_THREADS="0")  # each worker keeps to one core
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"))
    try:
        yield from pool.map(fly, runs, chunksize=batch)
    finally:
        pool.shutdown(cancel_futures=True)


def _fingerprint(trial: Trial) -> str:
    """Of the settings, what they name, and the code."""
    parts = [trial, *(load_vehicle(name) for name in ([trial.vehicle] if trial.vehicle else SHIPPED))]
    if trial.policy not in suite.SCRIPTED_SIGHT_M:
        parts.append(read_manifest(find_bundle(trial.policy)))
    sources = sorted(source for package in (dvg, dvg_sim) for source in Path(package.__path__[0]).rglob("*.py"))
    contents = [part.model_dump_json().encode() for part in parts] + [source.read_bytes() for source in sources]
    return hashlib.sha256(b"".join(contents)).hexdigest()
