"""The guard alone, for any planner that publishes `dvg/desired_velocity` and any source of `dvg/odometry`."""

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from dvg.graph import NODES
from dvg.settings import FIELDS


def generate_launch_description() -> LaunchDescription:
    vehicle = DeclareLaunchArgument("vehicle", description=FIELDS["vehicle"].metadata["description"])
    return LaunchDescription([vehicle, OpaqueFunction(function=_guard)])


def _guard(context: LaunchContext) -> list[Node]:
    values = dict.fromkeys(FIELDS) | {"vehicle": context.launch_configurations["vehicle"]}
    arguments = NODES["guard"].ros_arguments(values)
    return [Node(package="dvg", executable="guard", ros_arguments=arguments, output="screen", on_exit=Shutdown())]
