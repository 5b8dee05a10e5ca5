"""The flight graph. The arguments are those of `dvg fly`; `--show-args` lists them.

ROS launch runs under the system's Python, so this file imports only the parts of dvg that need nothing else.
"""

import json
import subprocess

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch.events.process import ProcessExited
from launch_ros.actions import Node
from launch_ros.substitutions import ExecutableInPackage

from dvg.graph import claim_ros_domain, nodes_for
from dvg.settings import FIELDS, launch_argument


def generate_launch_description() -> LaunchDescription:
    arguments = [DeclareLaunchArgument(name, **launch_argument(name)) for name in FIELDS]
    return LaunchDescription([*arguments, OpaqueFunction(function=_nodes)])


def _nodes(context: LaunchContext) -> list[Node]:
    values = {name: context.launch_configurations[name] for name in FIELDS}
    claim_ros_domain()
    prepare = ExecutableInPackage(executable="prepare", package="dvg").perform(context)
    prepared = subprocess.run([prepare, json.dumps(values)], stderr=subprocess.PIPE, text=True)
    if prepared.returncode:
        raise RuntimeError(prepared.stderr.strip())
    return [
        Node(
            package="dvg",
            executable=name,
            ros_arguments=spec.ros_arguments(values),
            additional_env=spec.environment(values),
            output="screen",
            sigterm_timeout=str(spec.patience_s),
            on_exit=_end_run if spec.ends_run else None,
        )
        for name, spec in nodes_for(values).items()
    ]


def _end_run(event: ProcessExited, context: LaunchContext) -> list[Shutdown]:
    """An exception is the only way to give `ros2 launch` a failing exit status."""
    if event.returncode:
        raise RuntimeError(f"{event.process_name} ended with status {event.returncode}")
    return [] if context.is_shutdown else [Shutdown(reason=f"{event.process_name} has finished")]
