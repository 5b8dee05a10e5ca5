"""Runs a suite on every core, and picks up where an interrupted one left off."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import dvg
import dvg_sim
from dvg.config import SHIPPED, load_vehicle
from dvg.evaluation import agents, guard_suite, paper_suite, protocol, suite
from dvg.evaluation.measures import interval
from dvg.evaluation.pool import in_parallel
from dvg.evaluation.trial import Trial
from dvg_geometry.files import require_unused
from dvg_model.cimtr.reference import Reference
from dvg_model.runtime.bundle import find_bundle, read_manifest
from dvg_sim.scenes import baked_path

_FLY_RUN = {"starter": suite.fly_run, "guard": guard_suite.fly_run, "paper": paper_suite.fly_run}

Row = dict[str, Any]


def run_suite(trial: Trial, runs: list[int], journal: Path) -> Iterator[Row]:
    """A row for each run, in any order. Each goes into `journal` too, whose rows stand in for just the same runs."""
    key = _fingerprint(trial)
    lines = journal.read_text(encoding="utf-8").split("\n")[:-1] if journal.exists() else []
    if lines[:1] != [key]:
        lines = [key]
        if trial.takes:
            require_unused(Path(trial.takes), "--takes")
    done = {row["run"]: row for row in map(json.loads, lines[1:]) if row["run"] in runs}
    journal.parent.mkdir(parents=True, exist_ok=True)
    with journal.open("w", encoding="utf-8", buffering=1) as file:
        file.write("".join(f"{line}\n" for line in lines))
        yield from done.values()
        for row in _fly_all(trial, [run for run in runs if run not in done]):
            file.write(json.dumps(row) + "\n")
            yield row


def summarise(trial: Trial, rows: list[Row]) -> dict[str, Any]:
    rows, crashes = sorted(rows, key=lambda row: row["run"]), sum(row["crashed"] for row in rows)
    means = {
        name: [row[name] for row in rows if row[name] is not None]
        for name in ("progress", "speed_mps", "height_m", "guarded_share")
        if name in rows[0]
    }
    return {
        "format_version": 1,
        "settings": trial.model_dump(exclude={"takes", "take_fps"}),
        "runs": len(rows),
        "crashes": crashes,
        "crash_interval": interval(crashes, len(rows)),
        "min_clearance_m": min(row["min_clearance_m"] for row in rows),
        **{name: float(np.mean(values)) if values else None for name, values in means.items()},
        **(guard_suite.figures(rows) if trial.suite == "guard" else {}),
        **(paper_suite.figures(trial, rows) if trial.suite == "paper" else {}),
        "rows": rows,
    }


def _fly_all(trial: Trial, runs: list[int]) -> Iterator[Row]:
    batches: defaultdict[object, list[int]] = defaultdict(list)
    for run in runs:
        batches[_batch_of(trial, run)].append(run)
    # The longest go first, so that none is left to run alone at the end.
    jobs = [(trial, batch) for batch in sorted(batches.values(), key=len, reverse=True)]
    for rows in in_parallel(_fly_batch, jobs, most=len(runs) // 3):
        yield from rows


def _fly_batch(trial: Trial, runs: list[int]) -> list[Row]:
    return [_FLY_RUN[trial.suite](trial, run) for run in runs]


def _batch_of(trial: Trial, run: int) -> object:
    """Runs in one scene stay together, since a scene takes seconds to load."""
    if trial.suite == "paper" and not trial.scene:
        plan = protocol.schedule(run, trial.seed)
        return plan.scene, plan.scene_seed
    return run // suite.RUNS_PER_SCENE if trial.suite == "starter" else run


def _fingerprint(trial: Trial) -> str:
    """Of the settings, what they name, and the code."""
    parts = [trial, *(load_vehicle(name) for name in ([trial.vehicle] if trial.vehicle else SHIPPED))]
    sources = sorted(source for package in (dvg, dvg_sim) for source in Path(package.__path__[0]).rglob("*.py"))
    if trial.suite == "paper" and agents.is_users(trial.policy):
        sources += filter(None, agents.find_users(trial.policy)[1:])
    elif trial.policy not in suite.SCRIPTED:
        parts.append(read_manifest(find_bundle(trial.policy)))
    if trial.reference:
        parts.append(Reference(trial.reference).manifest)
    contents = [part.model_dump_json().encode() for part in parts] + [source.read_bytes() for source in sources]
    if trial.scene:
        contents.append(str(baked_path(trial.scene, trial.seed).stat().st_mtime_ns).encode())
    return hashlib.sha256(b"".join(contents)).hexdigest()
