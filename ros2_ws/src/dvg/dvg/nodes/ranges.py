"""Range sensors' messages to and from their readings. One that cannot be decoded raises ValueError."""

import array
from typing import Any

import numpy as np
from sensor_msgs.msg import LaserScan, PointCloud2, PointField
from std_msgs.msg import Header

from dvg_geometry.readings import Cloud, Scan

_FLOATS = {PointField.FLOAT32: "f4", PointField.FLOAT64: "f8"}


def decode_cloud(message: Any) -> Cloud:
    fields = {field.name: field for field in message.fields if field.datatype in _FLOATS}
    if not fields.keys() >= set("xyz"):
        raise ValueError("a cloud needs floating-point x, y and z")
    if message.width * message.point_step > message.row_step or message.height * message.row_step != len(message.data):
        raise ValueError("a cloud's size does not match its data")
    points = np.empty((message.height, message.width, 3), np.float32)
    for axis, field in enumerate((fields[name] for name in "xyz") if points.size else ()):
        dtype, strides = (
            (">" if message.is_bigendian else "<") + _FLOATS[field.datatype],
            (message.row_step, message.point_step),
        )
        if field.offset + np.dtype(dtype).itemsize > message.point_step:
            raise ValueError("a cloud's field lies outside its point")
        points[..., axis] = np.ndarray(points.shape[:2], dtype, message.data, field.offset, strides)
    return Cloud(points.reshape(-1, 3))


def encode_cloud(header: Header, cloud: Cloud) -> PointCloud2:
    count = len(cloud.points)
    fields = [
        PointField(name=name, offset=4 * axis, datatype=PointField.FLOAT32, count=1) for axis, name in enumerate("xyz")
    ]
    message = PointCloud2(header=header, height=1, width=count, fields=fields, point_step=12, row_step=12 * count)
    message.data = array.array("B", cloud.points.astype("<f4").tobytes())
    return message


def decode_scan(message: Any) -> Scan:
    limits = message.angle_min, message.angle_increment, message.range_min, message.range_max
    if not (np.isfinite(limits[:3]).all() and 0 <= message.range_min < message.range_max):
        raise ValueError("a scan's angles or limits are not set")
    return Scan(np.array(message.ranges, float), *limits)


def encode_scan(header: Header, scan: Scan) -> LaserScan:
    message = LaserScan(header=header, angle_min=scan.first_rad, angle_increment=scan.step_rad)
    message.angle_max = scan.first_rad + scan.step_rad * (len(scan.ranges_m) - 1)
    message.range_min, message.range_max = float(scan.min_m), float(scan.max_m)
    message.ranges = array.array("f", scan.ranges_m.astype(np.float32).tobytes())
    return message
