"""The flight graph as data. `fly.launch.py` and `dvg fly` both start what is listed here.

ROS launch imports this under the system's Python, which has none of dvg's dependencies.
"""

import json
import os
import socket
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from dvg.settings import FIELDS, NO_POLICY, STAND_IN
from dvg_geometry.errors import DvgError

EXPLAINED_EXIT = 2  # a node's exit status once it has printed its own reason

_claims: list[socket.socket] = []


@dataclass(frozen=True)
class NodeSpec:
    parameters: tuple[str, ...]
    ends_run: bool = True  # whether its exit ends the others
    patience_s: float = 5.0  # how long it may take to go when asked
    profile: str = ""

    def environment(self, settings: Mapping[str, object]) -> dict[str, str]:
        return graph_environment(str(settings["peer"] or ""), self.profile)

    def ros_arguments(self, settings: Mapping[str, object]) -> list[str]:
        values = {name: settings[name] for name in self.parameters if settings[name] not in (None, "")}
        values |= {"lockstep": True} if in_lockstep(settings) and self is not NODES["sim_server"] else {}
        pairs = [("-p", f"{name}:={json.dumps(value, ensure_ascii=False)}") for name, value in values.items()]
        return [word for pair in pairs for word in pair]


_VEHICLE = "vehicle", "replay", "sensors"  # a take names its vehicle
NODES = {
    "planner": NodeSpec((*_VEHICLE, "envelope", "policy", "provider", "shot", "reverse", "style", "pace", "seed")),
    "guard": NodeSpec((*_VEHICLE, "envelope", "shadow")),
    "sim_bridge": NodeSpec((*_VEHICLE, "scene", "renderer", "seed")),
    "relay": NodeSpec(_VEHICLE),
    "sim_server": NodeSpec(("scene", "seed", "peer"), profile="fastdds-server.xml"),
    "recorder": NodeSpec(tuple(FIELDS), ends_run=False),
    "autopilot": NodeSpec(
        (*_VEHICLE, "envelope", "connection", "system_id", "policy", "shot", "takeoff", "shadow", "duration", "shots"),
        patience_s=20.0,
    ),
}


def nodes_for(settings: Mapping[str, object]) -> dict[str, NodeSpec]:
    """Real sensors need no bridge, and another program's planner no policy."""
    sensors = settings["sensors"] or "sim"
    needed = {"sim_bridge": sensors == "sim", "relay": sensors == "remote", "planner": settings["policy"] != NO_POLICY}
    return {name: spec for name, spec in NODES.items() if needed.get(name, name != "sim_server")}


def in_lockstep(settings: Mapping[str, object]) -> bool:
    """Only where every part of the flight is dvg's own. ROS launch gives each setting as text."""
    own = settings["connection"] in (STAND_IN, "") and {"sim_bridge", "planner"} <= nodes_for(settings).keys()
    return own and str(settings["real_time"]).lower() not in ("1", "on", "t", "true", "y", "yes")


def ros_environment(peer: str = "", profile: str = "") -> dict[str, str]:
    """Keeps DDS to this machine and any peer, with room for images. Humble has no peers, and uses its whole subnet."""
    environment = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"} | ({"ROS_STATIC_PEERS": peer} if peer else {})
    is_open = peer or os.environ.get("ROS_STATIC_PEERS")
    profile = profile or ("fastdds-peer.xml" if is_open else "fastdds.xml")
    if os.environ.get("ROS_DISTRO") == "humble":
        environment["ROS_LOCALHOST_ONLY"] = "0" if is_open else "1"
    given = os.environ.get("FASTRTPS_DEFAULT_PROFILES_FILE")
    if given is None or given.endswith("dvg/config/fastdds.xml"):  # as it is set for drivers, which need no peer
        environment["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(Path(__file__).parent / "config" / profile)
    return environment


def graph_environment(peer: str = "", profile: str = "") -> dict[str, str]:
    """For each node of the graph. Their arrays are small, and BLAS threads would only spin."""
    return ros_environment(peer, profile) | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}


def claim_ros_domain(doing: str = "flying") -> None:
    """Two graphs on one domain would fly each other's vehicles. The claim lasts as long as this process."""
    domain = os.environ.get("ROS_DOMAIN_ID") or "0"
    claim = socket.socket(socket.AF_UNIX)
    try:
        claim.bind(f"\0dvg-ros-domain-{domain}-{doing}")
    except OSError as error:
        claim.close()
        raise DvgError(
            f"dvg is already {doing} on ROS domain {domain}; end that run, or set another ROS_DOMAIN_ID"
        ) from error
    claim.set_inheritable(True)  # `dvg sim` becomes its node
    _claims.append(claim)
