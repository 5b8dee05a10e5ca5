"""The flight graph as data. `fly.launch.py` and `dvg fly` both start what is listed here.

ROS launch imports this under the system's Python, which has none of dvg's dependencies.
"""

import json
import os
import socket
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from dvg.settings import FIELDS, NO_POLICY
from dvg_geometry.errors import DvgError

EXPLAINED_EXIT = 2  # a node's exit status once it has printed its own reason

_claims: list[socket.socket] = []


@dataclass(frozen=True)
class NodeSpec:
    parameters: tuple[str, ...]
    ends_run: bool = True  # whether its exit ends the others
    patience_s: float = 5.0  # how long it may take to go when asked

    def ros_arguments(self, settings: Mapping[str, object]) -> list[str]:
        values = {name: settings[name] for name in self.parameters if settings[name] not in (None, "")}
        pairs = [("-p", f"{name}:={json.dumps(value, ensure_ascii=False)}") for name, value in values.items()]
        return [word for pair in pairs for word in pair]


NODES = {
    "planner": NodeSpec(("vehicle", "envelope", "policy", "style", "pace", "seed")),
    "guard": NodeSpec(("vehicle", "envelope", "shadow")),
    "sim_bridge": NodeSpec(("vehicle", "scene", "seed")),
    "recorder": NodeSpec(tuple(FIELDS), ends_run=False),
    "autopilot": NodeSpec(
        (
            "vehicle",
            "envelope",
            "connection",
            "system_id",
            "sensors",
            "policy",
            "takeoff",
            "shadow",
            "duration",
            "shots",
        ),
        patience_s=20.0,
    ),
}


def nodes_for(settings: Mapping[str, object]) -> dict[str, NodeSpec]:
    """Real sensors need no bridge, and another program's planner no policy."""
    needless = {"sim_bridge": settings["sensors"] == "real", "planner": settings["policy"] == NO_POLICY}
    return {name: spec for name, spec in NODES.items() if not needless.get(name)}


def ros_environment() -> dict[str, str]:
    """Keeps DDS on this machine, with room for images."""
    environment = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
    if os.environ.get("ROS_DISTRO") == "humble":
        environment["ROS_LOCALHOST_ONLY"] = "1"
    if "FASTRTPS_DEFAULT_PROFILES_FILE" not in os.environ:
        environment["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(Path(__file__).parent / "config" / "fastdds.xml")
    return environment


def graph_environment() -> dict[str, str]:
    """For each node of the graph. Their arrays are small, and BLAS threads would only spin."""
    return ros_environment() | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}


def claim_ros_domain() -> None:
    """Two graphs on one domain would fly each other's vehicles. The claim lasts as long as this process."""
    domain = os.environ.get("ROS_DOMAIN_ID") or "0"
    claim = socket.socket(socket.AF_UNIX)
    try:
        claim.bind(f"\0dvg-ros-domain-{domain}")
    except OSError as error:
        claim.close()
        raise DvgError(
            f"dvg is already flying on ROS domain {domain}; end that run, or set another ROS_DOMAIN_ID"
        ) from error
    _claims.append(claim)
