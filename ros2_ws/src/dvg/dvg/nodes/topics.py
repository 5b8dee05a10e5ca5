"""Every stream between the nodes: its name, its type and its quality of service."""

from dataclasses import dataclass, replace
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PoseArray, PoseStamped, QuaternionStamped, TwistStamped
from nav_msgs.msg import Odometry, Path
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, JointState, LaserScan, PointCloud2
from std_msgs.msg import Float32, Header, String
from trajectory_msgs.msg import MultiDOFJointTrajectory

from dvg_geometry.sensors import AnySensor, CloudSensor, DepthSensor


@dataclass(frozen=True)
class Topic:
    """Publishers are reliable and subscribers best-effort, so that either end matches any other program's."""

    name: str
    kind: Any
    depth: int = 1
    latched: bool = False
    reliable: bool = False  # at both ends, for a link that loses packets
    shared: bool = False  # by several publishers
    outside: bool = False  # its other end is another program, which keeps to no lockstep

    def lossless(self) -> QoSProfile:
        """For lockstep, where a subscriber that is found late must miss nothing."""
        return replace(self, depth=6 if self.kind in (Image, PointCloud2) else 64, latched=True).qos(publishing=True)

    def qos(self, publishing: bool) -> QoSProfile:
        return QoSProfile(
            depth=self.depth,
            reliability=ReliabilityPolicy.RELIABLE
            if publishing or self.latched or self.reliable
            else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if self.latched else DurabilityPolicy.VOLATILE,
        )


def image_topics(camera: str) -> tuple[Topic, Topic]:
    return Topic(f"{camera}/image_raw", Image), Topic(f"{camera}/camera_info", CameraInfo)


def sensor_topics(sensor: AnySensor) -> tuple[Topic, ...]:
    """Its readings come first."""
    if isinstance(sensor, DepthSensor):
        return image_topics(sensor.topic)
    return (Topic(sensor.topic, PointCloud2 if isinstance(sensor, CloudSensor) else LaserScan),)


def remote_ranges(sensor: int) -> Topic:
    return Topic(f"remote/ranges_{sensor}/compressed", CompressedImage, depth=4, reliable=True)


IMAGE, CAMERA_INFO = image_topics("camera")  # at the vehicle file's rate, as are depth and the simulator's outputs
COMPRESSED_IMAGE = Topic(f"{IMAGE.name}/compressed", CompressedImage)  # in its place, if the vehicle file says so
ODOMETRY = Topic("dvg/odometry", Odometry, depth=5)  # 30 Hz
ATTITUDE_TARGET = Topic("dvg/attitude_target", QuaternionStamped, depth=5)  # 30 Hz
CAMERA_POSE = Topic("dvg/camera_pose", PoseStamped, depth=20)  # 25 to 50 Hz
DESIRED_VELOCITY = Topic("dvg/desired_velocity", TwistStamped)  # 15 Hz
SETPOINT = Topic("dvg/setpoint", MultiDOFJointTrajectory)  # 30 Hz
SAFE_VELOCITY = Topic("dvg/safe_velocity", TwistStamped)  # 30 Hz
PLAN = Topic("dvg/plan", Path)  # with each chunk
SEEN = Topic("dvg/seen", Image, depth=5)  # each picture that the policy is given, as it is given it
DIRECTION = Topic("dvg/direction", String, depth=5)  # the live settings in JSON: 4 Hz, and on each change
CONTROLS = Topic("dvg/controls", JointState, depth=5)  # the vehicle file's channels: 20 Hz, while they are heard
SUBJECT = Topic("dvg/subject", PoseStamped, depth=5, outside=True)  # 2 Hz or more
OVERLAY = Topic("dvg/overlay", Image, outside=True)  # up to 10 Hz, while it has a subscriber
FRAME = Topic("camera/frame", Header)  # only in a log: that of each picture
STATE = Topic("dvg/state", DiagnosticStatus, latched=True)  # 10 Hz, and on each change
DIAGNOSTICS = Topic("/diagnostics", DiagnosticArray, depth=20, shared=True)  # 4 Hz from each node, and on each change
SIM_VEHICLE = Topic("sim/vehicle", Odometry, depth=20)  # 50 Hz
TRUE_POSE = Topic("sim/true_pose", PoseStamped, depth=20)
CLEARANCE = Topic("sim/clearance", Float32, depth=20)
SCENE = Topic("sim/scene", String, latched=True)  # a remote scene's name and seed

# In lockstep, at 60 Hz.
CLOCK, TICK, TICK_DONE = Topic("/clock", Clock), Topic("dvg/tick", String), Topic("dvg/tick_done", String)

# Between the relay and `dvg sim`. A view that is lost or late is passed over for the next.
REMOTE_VEHICLE, REMOTE_SCENE = (Topic(f"remote/{name}", String, latched=True) for name in ("vehicle", "scene"))
REMOTE_VIEW = Topic("remote/view", PoseArray)  # the body, then the camera
REMOTE_POSE = Topic("remote/true_pose", PoseStamped, depth=20, reliable=True)
REMOTE_CLEARANCE = Topic("remote/clearance", Float32, depth=20, reliable=True)
REMOTE_PICTURE = Topic("remote/camera/compressed", CompressedImage, depth=4, reliable=True)
