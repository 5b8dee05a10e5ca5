"""`dvg sim`."""

import os
import sys

import typer

from dvg.cli.fly import option
from dvg.settings import parse_settings


def sim(
    context: typer.Context, scene: str = option("scene"), seed: int = option("seed"), peer: str | None = option("peer")
) -> None:
    """Draw a scene for `dvg fly --sensors remote`, on this machine or on the peer."""
    from dataclasses import asdict

    from dvg.graph import NODES, claim_ros_domain
    from dvg.preparation import require_extras
    from dvg_sim.scenes import baked_path

    settings, server = parse_settings(context.params), NODES["sim_server"]
    require_extras({"rclpy": "ros", "moderngl": "sim"})
    claim_ros_domain("serving a scene")
    baked_path(settings.scene, settings.seed)
    words = [sys.executable, "-m", "dvg.nodes.sim_server", "--ros-args", *server.ros_arguments(asdict(settings))]
    os.execve(sys.executable, words, os.environ | server.environment(asdict(settings)))
