"""The settings of a flight: options of `dvg fly`, arguments of the launch file and parameters of the nodes.

ROS launch imports this under the system's Python, which has none of dvg's dependencies.
"""

import ipaddress
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal

from dvg_geometry.errors import DvgError

STAND_IN = "stand-in"
NO_POLICY = "none"
LONGEST_S = 600
FROM_FILES = ("style", "pace", "duration", "scene", "seed", "vehicle")  # a shot file or a take may give these


def _setting(default: object, description: str, **bounds: float) -> Any:
    return field(default=default, metadata={"description": description, **bounds})


@dataclass(frozen=True)
class Settings:
    connection: str = _setting(STAND_IN, "Such as udpin://127.0.0.1:14540 or serial:///dev/ttyTHS1:921600.")
    system_id: int | None = _setting(None, "Of the vehicle, where several answer.", ge=1, le=255)
    sensors: Literal["sim", "remote", "real"] = _setting(
        "sim", "sim draws the images here, remote has `dvg sim` draw them, and real takes your drivers'."
    )
    peer: str | None = _setting(None, "The other machine's IP address, for remote sensors.")
    takeoff: bool = _setting(False, "On a simulator: set PX4's parameters, take off and start the shot.")
    shadow: bool = _setting(False, "The pilot flies, and the take shows what dvg would have done.")
    vehicle: str = _setting("stereo-20m", "stereo-20m (the default), stereo-6m, lidar-40m, x500-depth, or a YAML file.")
    envelope: str | None = _setting(None, "A YAML file: where, how fast and for how long dvg may fly.")
    scene: str = _setting(
        "valley", "A name such as valley (the default), canyon or downtown; or a .blend, glTF or OBJ file."
    )
    renderer: Literal["live", "cycles-quick", "cycles"] = _setting("live", "live, cycles-quick or cycles.")
    real_time: bool = _setting(False, "Keep to the wall clock, where the stand-in would fly in lockstep.")
    policy: str = _setting("starter", "starter, a bundle's folder, or none for a planner of your own.")
    provider: Literal["auto", "tensorrt", "cuda", "cpu"] = _setting(
        "auto", "What runs the policy: tensorrt, cuda, cpu, or auto for the first of them that starts."
    )
    shot: str | None = _setting(None, "push-in, pull-back, orbit, crane, reveal, or a YAML file.")
    replay: str | None = _setting(None, "A take's folder, to fly its path again.")
    reverse: bool = _setting(False, "Replay from the end to the start.")
    style: Literal["fpv", "steady"] = _setting("fpv", "fpv (the default) or steady.")
    pace: float | None = _setting(None, "Speed in m/s; by default up to 4.5, as the vehicle allows.", ge=0.2, le=100)
    seed: int = _setting(0, "Of the scene and of the policy's noise; by default 0.", ge=0, lt=2**31)
    duration: float = _setting(10.0, "Of each shot: 10 s, or until its last keyframe.", ge=1, le=LONGEST_S)
    shots: int | None = _setting(None, "Quit after this many; by default 1 if they start unasked, or never.", ge=1)
    out: str = _setting("takes", "The folder in which each take gets a folder of its own.")

    def __post_init__(self) -> None:
        if self.shadow and self.takeoff:
            raise DvgError("a shadow flight commands nothing, so it cannot take off; leave out --takeoff")
        if self.shot and self.replay:
            raise DvgError("a replay follows its take; leave out --shot")
        if self.reverse and not self.replay:
            raise DvgError("only a replay can be reversed; add --replay")
        if self.policy == NO_POLICY and (self.shot or self.replay):
            raise DvgError("shots and replays are flown by dvg's own planner; leave out --policy none")
        if self.peer is not None and not _is_address(self.peer):
            raise DvgError(f"the peer {self.peer!r} is not one machine's IPv4 address; give one such as 192.168.1.20")

    @property
    def is_automatic(self) -> bool:
        """Whether shots start unasked, which only a simulator allows."""
        return self.takeoff or self.connection == STAND_IN

    @property
    def shot_count(self) -> float:
        return self.shots or (1 if self.is_automatic else math.inf)


FIELDS = {setting.name: setting for setting in fields(Settings)}


def launch_argument(name: str) -> dict[str, str]:
    default = None if name in FROM_FILES else FIELDS[name].default
    return {
        "default_value": "" if default is None else str(default),
        "description": FIELDS[name].metadata["description"],
    }


def _is_address(text: str) -> bool:
    try:
        address = ipaddress.IPv4Address(text)
    except ValueError:
        return False
    return not (address.is_multicast or address.is_unspecified or address.is_reserved)


def _present(values: Mapping[str, object]) -> dict[str, object]:
    return {name: value for name, value in values.items() if value not in (None, "")}


def _of_files(given: Mapping[str, object]) -> dict[str, object]:
    if "replay" in given:
        from dvg.takes.reader import Take

        summary = Take(Path(str(given["replay"])).expanduser()).summary
        if summary.frame == "odom" and given.get("sensors") != "real":
            raise DvgError("this take was flown on real sensors; replay it with --sensors real and its --connection")
        if summary.frame == "scene" and given.get("sensors") == "real":
            raise DvgError("this take was simulated, so it has no place on the earth; leave out --sensors real")
        return summary.settings.model_dump(include={"scene", "seed", "vehicle", "style"}) | {"duration": LONGEST_S}
    if "shot" in given:
        from dvg.config import load_script

        script = load_script(str(given["shot"]))
        duration_s = script.duration_s or (LONGEST_S if script.keyframes else None)
        return {"style": script.style, "pace": script.pace_mps, "duration": duration_s}
    return {}


def parse_settings(values: Mapping[str, object]) -> Settings:
    """An absent or empty value takes that of the shot file or the take, and otherwise its default."""
    from pydantic import TypeAdapter, ValidationError

    from dvg_geometry.strict import describe_invalid

    given = _present(values)
    given = _present(_of_files(given)) | given
    try:
        return TypeAdapter(Settings).validate_python(given)
    except ValidationError as error:
        raise DvgError(f"{describe_invalid(error)}; see `dvg fly --help`") from error
