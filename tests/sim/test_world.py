from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial import cKDTree

from dvg_geometry.camera import Pinhole
from dvg_geometry.errors import DvgError
from dvg_geometry.frames import camera_rotation, yaw_rotation
from dvg_geometry.pose import Pose
from dvg_sim import scenes
from dvg_sim.clearance import Clearance
from dvg_sim.renderer import Renderer
from dvg_sim.truth import Truth


@pytest.fixture(scope="module")
def board(town):
    """One red square, 2 m a side, in the plane x = 10 and from y = 1 and z = 1. Its mesh is half that size."""
    return replace(
        town.scene,
        positions=np.array([[0, 0, 0], [0, 0, 1], [0, 1, 1], [0, 1, 0]], "f4"),
        normals=np.array([[-1, 0, 0]] * 4, "f4"),
        colours=np.array([[1, 0, 0, 1]] * 4, "f4"),
        texels=np.zeros((4, 3), "f4"),
        faces=np.array([[0, 1, 2], [0, 2, 3]], "i4"),
        mesh_faces=np.array([0, 2]),
        instance_mesh=np.array([0]),
        instance_reach=np.full((1, 3), 1e6, "f4"),
        instance_matrix=np.array([[[2, 0, 0, 10], [0, 2, 0, 1], [0, 0, 2, 1]]], "f4"),
        instance_tint=np.ones((1, 3), "f4"),
        instance_surface=np.array([0]),
    )


def test_colour_and_depth_put_a_board_up_and_to_the_left_at_the_right_pixels(board):
    renderer, camera = Renderer(board), Pinhole.from_view(200, 100, 90)
    pose = Pose(np.zeros(3), camera_rotation(0))
    wanted = np.zeros((100, 200), bool)
    wanted[20:40, 70:90] = True  # a focal length of 100 pixels
    depth = renderer.depth(camera, pose, 20)
    assert_allclose(depth[wanted], 10, atol=1e-3)
    assert (depth[~wanted] == np.inf).all()
    assert (renderer.depth(camera, pose, 9) == np.inf).all()
    for supersample in (1, 2):
        rgb = renderer.colour(camera, pose, supersample).astype(int)
        assert np.array_equal(rgb[..., 0] > rgb[..., 2] + 50, wanted)


@pytest.mark.parametrize(("point", "distance"), [((7, 2, 2.5), 3), ((10, 2, 7), 4), ((8, -2, -5), 7), ((10, 2, 2), 0)])
def test_clearance_is_to_the_face_the_edge_or_the_corner(board, point, distance):
    assert Clearance(board).at(np.array(point)) == pytest.approx(distance)


@pytest.mark.parametrize("name", ["valley", "town"])
def test_clearance_agrees_with_depth_rendered_all_round(request, name):
    world, camera = request.getfixturevalue(name), Pinhole.from_view(400, 400, 92)
    rays = np.stack([*np.meshgrid(*[(np.arange(400) - camera.cx) / camera.fx] * 2), np.ones((400, 400))], axis=-1)
    views = [camera_rotation(turn * np.pi / 2) for turn in range(4)] + [
        camera_rotation(0, up * np.pi / 2) for up in (-1, 1)
    ]
    rng = np.random.default_rng(0)
    for _ in range(5):
        position = world.survey.random_start(rng, 4, 0, tight=True).position
        ranges = [
            world.renderer.depth(camera, Pose(position, view), 20) * np.linalg.norm(rays, axis=-1) for view in views
        ]
        assert -0.01 < np.min(ranges) - world.clearance.at(position) < 0.06


def test_both_scenes_start_clear_and_a_seed_gives_its_own_scene(valley, town, tmp_path, monkeypatch):
    assert min(world.clearance.at(world.start.position) for world in (valley, town)) > 3.2
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert np.array_equal(scenes.load_scene("town", 0).instance_matrix, town.scene.instance_matrix)
    places = scenes.load_scene("town", 1).instance_matrix[:, :, 3]
    assert np.median(cKDTree(town.scene.instance_matrix[:, :, 3]).query(places)[0]) > 1
    monkeypatch.setenv("DVG_BLENDER", "/nowhere")
    assert np.array_equal(scenes.load_scene("town", 1).instance_matrix[:, :, 3], places)  # from the cache


def test_a_failed_bake_leaves_nothing_in_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("DVG_BLENDER", "false")
    with pytest.raises(DvgError, match=r"Blender .* failed"):
        scenes.baked_path("town", 0)
    assert not list(tmp_path.glob("dvg/scenes/*"))


def test_the_first_true_pose_becomes_the_start_of_the_scene():
    truth = Truth(Pose(np.array([100.0, 50, 4]), yaw_rotation(0)), Pose.identity())
    north, velocity = yaw_rotation(np.pi / 2), np.array([0.0, 2, 0])
    for time_s in (0, 1):
        truth.take_body(time_s, Pose(np.array([5, 5, 8]) + velocity * time_s, north), velocity)
        truth.take_gimbal(time_s, camera_rotation(np.pi / 2))
    camera = truth.at(0.5)[1]
    assert_allclose(camera.position, [101, 50, 4])
    assert_allclose(camera.rotation.apply([0, 0, 1]), [1, 0, 0], atol=1e-12)
