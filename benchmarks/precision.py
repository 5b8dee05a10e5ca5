"""How far the starter's motions are from fp32's, in int8 and in the GPU's fp16, on the same images of its own flights.

The error is RMS, as a share of each component's spread in those flights. The CPU provider works the GPU's graphs out in
fp32, so there they show only the rounding of the weights.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from dvg.evaluation import protocol
from dvg.evaluation.paper_suite import episode_of
from dvg.evaluation.trial import Trial
from dvg_model import Policy
from dvg_model.checkpoint import load_checkpoint
from dvg_model.export import export_bundle
from dvg_model.runtime.bundle import find_bundle
from dvg_model.runtime.gpu import GpuEngine

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--runs", type=int, default=12)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--gpu", help="cuda, tensorrt or cpu")
given = parser.parse_args()
with tempfile.TemporaryDirectory() as folder:
    export_bundle(*load_checkpoint(find_bundle("starter") / "checkpoint"), Path(folder) / "fp32", "fp32")
    policies = {
        "fp32": Policy.load(Path(folder) / "fp32", provider="cpu"),
        "int8": Policy.load("starter", provider="cpu"),
    }
    if given.gpu:
        policies[f"int8 on {given.gpu}"] = Policy.load("starter", provider=GpuEngine(given.gpu))
        policies[f"fp32 on {given.gpu}"] = Policy.load(Path(folder) / "fp32", provider=GpuEngine(given.gpu))
flown = {"suite": "paper", "style": "fpv", "duration_s": 10, "guard": False, "ideal_camera": True, "vehicle": None}
trial, motions = Trial(**flown, policy="starter", seed=given.seed), {name: [] for name in policies}
for index in range(given.runs):
    plan = protocol.schedule(index * protocol.RUNS // given.runs, given.seed)
    episode = episode_of(trial, plan)
    for policy in policies.values():
        policy.reset(plan.style, plan.seed)
    while not episode.over:
        rgb = episode.picture()
        for name, policy in policies.items():
            motions[name] += list(policy.step(rgb))
        episode.advance(np.array(motions["fp32"][-5:]))
exact = np.array(motions.pop("fp32"))
for name, found in motions.items():
    print(f"{name}:", *(f"{share:.1%}" for share in np.sqrt(np.mean((found - exact) ** 2, axis=0)) / exact.std(axis=0)))
