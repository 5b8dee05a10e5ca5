import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from dvg_geometry.camera import Pinhole
from dvg_geometry.pose import Pose
from dvg_sim import weather
from dvg_sim.course import Course
from dvg_sim.courses import COURSES, make_course


def test_clearance_is_to_the_nearest_surface():
    course = Course(np.array([0, 0, 0, 0, 0, 10, 0.5]), np.array([20, 0, 5, 1, 2, 3, np.pi / 2]))
    for point, clearance_m in [((3, 4, 8), 4.5), ((0, 3, 14), 4.5), ((15, 0, 5), 3), ((20, 4, 12), 5), ((9, 9, 1), 1)]:
        assert course.clearance_m(np.array(point)) == pytest.approx(clearance_m)


@pytest.mark.parametrize("kind", COURSES)
def test_depth_is_where_stepping_by_the_clearance_meets_a_surface(kind):
    rng, camera, eye = np.random.default_rng(0), Pinhole.from_view(64, 36, 110), np.array([0, 0, 5.0])
    course = make_course(kind, rng, eye, 2)
    for rotation in Rotation.random(4, rng):
        depth_m = course.depth(camera, Pose(eye, rotation), 20)
        for u, v in rng.integers(0, (64, 36), (40, 2)):
            ray, z = rotation.apply([(u - camera.cx) / camera.fx, (v - camera.cy) / camera.fy, 1]), 0.0
            while z < 20 and (room_m := course.clearance_m(eye + z * ray)) > 1e-4:
                z += room_m / np.linalg.norm(ray)
            assert depth_m[v, u] == pytest.approx(z if z < 20 else np.inf, abs=0.02)


def test_the_estimate_drifts_about_a_metre_in_ten_seconds():
    drift = weather.Wander(np.random.default_rng(0), weather.DRIFT_M, weather.DRIFT_S)
    track = np.array([drift.step(0.5) for _ in range(20_000)])
    assert 1 < np.linalg.norm(track[20:] - track[:-20], axis=1).mean() < 1.2
