"""The simulator alone, for `sensors:=remote` on a companion computer. The arguments are those of `dvg sim`."""

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from dvg.graph import NODES, claim_ros_domain
from dvg.settings import FIELDS, launch_argument

SERVER = NODES["sim_server"]


def generate_launch_description() -> LaunchDescription:
    arguments = [DeclareLaunchArgument(name, **launch_argument(name)) for name in SERVER.parameters]
    return LaunchDescription([*arguments, OpaqueFunction(function=_server)])


def _server(context: LaunchContext) -> list[Node]:
    values = dict.fromkeys(FIELDS) | {name: context.launch_configurations[name] for name in SERVER.parameters}
    claim_ros_domain("serving a scene")
    return [
        Node(
            package="dvg",
            executable="sim_server",
            ros_arguments=SERVER.ros_arguments(values),
            additional_env=SERVER.environment(values),
            output="screen",
            on_exit=Shutdown(),
        )
    ]
