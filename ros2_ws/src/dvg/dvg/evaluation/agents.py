"""Who flies an episode: a policy bundle, a baseline, or a user's agent for the Gymnasium environment."""

import importlib
import runpy
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from dvg.evaluation.episode import ACTION_SHAPE, Episode, motions_of
from dvg.evaluation.suite import SCRIPTED, policy_of
from dvg_geometry.arrays import Array
from dvg_geometry.errors import DvgError
from dvg_model.runtime.description import StyleScale
from dvg_sim.expert import Expert

Agent = Callable[[], Array]  # the episode's next motions


def is_users(policy: str) -> bool:
    """`module:NAME` or `FILE.py:NAME`."""
    return ":" in policy and not Path(policy).expanduser().is_dir()


def is_bundle(policy: str) -> bool:
    return policy not in SCRIPTED and not is_users(policy)


def agent_for(policy: str, episode: Episode, seed: int) -> Agent:
    """A bundle is scaled to fly at the episode's speed."""
    step_m = episode.scale.units_per_step
    if policy == "straight":
        return lambda: np.broadcast_to([0, 0, step_m, 0, 0, 0], ACTION_SHAPE)
    if policy == "expert":
        expert = Expert(episode.world.survey, episode.style, seed)
        return lambda: expert.motions(episode.camera)
    if is_users(policy):
        act = find_users(policy)[0](seed)
        return lambda: _checked(policy, act(episode.observation()))
    network = policy_of(policy)
    units = network.description.scale(episode.style).units_per_step
    scale = StyleScale(metres_per_unit=step_m / units, units_per_step=units)
    network.reset(episode.style, seed)

    def step() -> Array:
        executed = None if episode.executed is None else scale.in_units(episode.executed)
        return scale.in_metres(network.step(episode.picture(), executed=executed))

    return step


@cache
def find_users(policy: str) -> tuple[Callable[[int], Callable[[Any], Any]], Path | None]:
    """What makes an agent from a run's seed, and the file that holds it."""
    source, name = policy.rsplit(":", 1)
    try:
        is_file = source.endswith(".py")
        found = runpy.run_path(str(Path(source).expanduser())) if is_file else vars(importlib.import_module(source))
    except (ImportError, OSError, ValueError) as error:
        raise DvgError(f"the policy {policy} cannot be loaded ({error}); give MODULE:NAME or FILE.py:NAME") from error
    if not callable(found.get(name)):
        raise DvgError(f"{source} has no function or class {name!r}; give one that makes an agent from a seed")
    return found[name], Path(found["__file__"]) if found.get("__file__") else None


def _checked(policy: str, action: Any) -> Array:
    try:
        return motions_of(action)
    except (TypeError, ValueError) as error:
        raise DvgError(f"the policy {policy} gave a bad action: {error}") from error
