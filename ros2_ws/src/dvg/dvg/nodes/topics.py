"""Every stream between the nodes: its name, its type and its quality of service."""

from dataclasses import dataclass
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PoseStamped, QuaternionStamped, TwistStamped
from nav_msgs.msg import Odometry, Path
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, Image, LaserScan, PointCloud2
from std_msgs.msg import Float32
from trajectory_msgs.msg import MultiDOFJointTrajectory

from dvg_geometry.sensors import AnySensor, CloudSensor, DepthSensor


@dataclass(frozen=True)
class Topic:
    """Publishers are reliable and subscribers best-effort, so that either end matches any other program's."""

    name: str
    kind: Any
    depth: int = 1
    latched: bool = False

    def qos(self, publishing: bool) -> QoSProfile:
        return QoSProfile(
            depth=self.depth,
            reliability=ReliabilityPolicy.RELIABLE if publishing or self.latched else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if self.latched else DurabilityPolicy.VOLATILE,
        )


def image_topics(camera: str) -> tuple[Topic, Topic]:
    return Topic(f"{camera}/image_raw", Image), Topic(f"{camera}/camera_info", CameraInfo)


def sensor_topics(sensor: AnySensor) -> tuple[Topic, ...]:
    """Its readings come first."""
    if isinstance(sensor, DepthSensor):
        return image_topics(sensor.topic)
    return (Topic(sensor.topic, PointCloud2 if isinstance(sensor, CloudSensor) else LaserScan),)


IMAGE, CAMERA_INFO = image_topics("camera")  # at the vehicle file's rate, as are depth and the simulator's outputs
ODOMETRY = Topic("dvg/odometry", Odometry, depth=5)  # 30 Hz
ATTITUDE_TARGET = Topic("dvg/attitude_target", QuaternionStamped, depth=5)  # 30 Hz
CAMERA_POSE = Topic("dvg/camera_pose", PoseStamped, depth=20)  # 25 to 50 Hz
DESIRED_VELOCITY = Topic("dvg/desired_velocity", TwistStamped)  # 15 Hz
SETPOINT = Topic("dvg/setpoint", MultiDOFJointTrajectory)  # 30 Hz
SAFE_VELOCITY = Topic("dvg/safe_velocity", TwistStamped)  # 30 Hz
PLAN = Topic("dvg/plan", Path)  # with each chunk
STATE = Topic("dvg/state", DiagnosticStatus, latched=True)  # 10 Hz, and on each change
DIAGNOSTICS = Topic("/diagnostics", DiagnosticArray, depth=20)  # 4 Hz from each node, and on each change
SIM_VEHICLE = Topic("sim/vehicle", Odometry, depth=20)  # 50 Hz
TRUE_POSE = Topic("sim/true_pose", PoseStamped, depth=20)
CLEARANCE = Topic("sim/clearance", Float32, depth=20)
