"""A take's camera as an animated glTF camera, for Blender and editors."""

import base64
import json
import math

import numpy as np
from scipy.spatial.transform import Rotation

from dvg.config import load_vehicle
from dvg.takes.reader import Take
from dvg_geometry.errors import DvgError
from dvg_geometry.pose import rotation_from_wxyz

_FLOAT = 5126
# glTF's world has y up, and its cameras look along -z with y up.
_GLTF_FROM_ENU, _OPTICAL_FROM_GLTF = Rotation.from_euler("x", -math.pi / 2), Rotation.from_euler("x", math.pi)


def camera_track(take: Take) -> str:
    """One self-contained file."""
    if len(rows := take.table("trajectory.csv", 8)) < 2:
        raise DvgError(f"{take.folder} has no camera track: it ended before it began")
    lens = take.summary.lens or load_vehicle(take.summary.settings.vehicle).camera.pinhole()
    turns = (_GLTF_FROM_ENU * rotation_from_wxyz(rows[:, 4:]) * _OPTICAL_FROM_GLTF).as_quat()
    # Each on the same side as the last, or an editor would spin the long way round between them.
    turns[1:] *= np.where((turns[1:] * turns[:-1]).sum(axis=1) < 0, -1, 1).cumprod()[:, None]
    columns = {"SCALAR": rows[:, :1], "VEC3": _GLTF_FROM_ENU.apply(rows[:, 1:4]), "VEC4": turns}
    arrays = [np.ascontiguousarray(column, "<f4") for column in columns.values()]
    data = [array.tobytes() for array in arrays]
    view = {"yfov": 2 * math.atan(lens.height / 2 / lens.fy), "aspectRatio": lens.width / lens.height, "znear": 0.1}
    return json.dumps(
        {
            "asset": {"version": "2.0", "generator": "dvg"},
            "scene": 0,
            "scenes": [{"nodes": [0]}],
            "nodes": [
                {"name": "dvg", "camera": 0, "translation": arrays[1][0].tolist(), "rotation": turns[0].tolist()}
            ],
            "cameras": [{"type": "perspective", "perspective": view}],
            "animations": [
                {
                    "samplers": [{"input": 0, "output": 1}, {"input": 0, "output": 2}],
                    "channels": [
                        {"sampler": index, "target": {"node": 0, "path": path}}
                        for index, path in enumerate(("translation", "rotation"))
                    ],
                }
            ],
            "accessors": [
                {"bufferView": index, "componentType": _FLOAT, "count": len(array), "type": kind}
                | {"min": array.min(axis=0).tolist(), "max": array.max(axis=0).tolist()}
                for index, (kind, array) in enumerate(zip(columns, arrays, strict=True))
            ],
            "bufferViews": [{"buffer": index, "byteLength": len(each)} for index, each in enumerate(data)],
            "buffers": [
                {
                    "byteLength": len(each),
                    "uri": f"data:application/octet-stream;base64,{base64.b64encode(each).decode()}",
                }
                for each in data
            ],
        }
    )
