"""One yard, saved in each format that users bring; rig/make_scenes.py says what is in it."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from dvg_geometry.camera import Pinhole
from dvg_geometry.errors import DvgError
from dvg_geometry.frames import camera_rotation
from dvg_geometry.pose import Pose
from dvg_sim.world import World
from support import ROOT

SPOT = Pinhole.from_view(16, 16, 20)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("my scenes")
    subprocess.run([sys.executable, ROOT / "tests" / "rig" / "make_scenes.py", made], check=True, capture_output=True)
    return made


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))


def channels_at(renderer, position, pitch_rad=0.0):
    """Which of red, green and blue are bright there."""
    rgb = renderer.colour(SPOT, Pose(np.array(position, float), camera_rotation(0, pitch_rad)))[6:10, 6:10].mean(
        axis=(0, 1)
    )
    return "".join(name for name, value in zip("rgb", rgb, strict=True) if value > 0.6 * rgb.max())


def assert_is_the_yard(world, renderer):
    distances = {(10, 0, 3): 3, (14, 0, 5): 3, (20, 0, 8): 2, (10, 14, 6): 0.95, (-10, 15, 11): 1, (0, 0, -2): 2}
    assert [world.clearance.at(np.array(point)) for point in distances] == pytest.approx(
        [*distances.values()], abs=0.01
    )
    assert world.clearance.at(world.start.position) > 4 and 4 < world.start.position[2] < 15
    assert channels_at(renderer, (12, 0, 3)) == "r"
    assert [channels_at(renderer, (x, -25, 5), -np.pi / 2) for x in (-25, 25)] == ["b", "rg"]


@pytest.mark.parametrize("name", ["yard.glb", "yard.gltf", "y up.obj", "z-up.obj"])
def test_axes_instances_and_textures(folder, name):
    world = World(str(folder / name), 0)
    assert_is_the_yard(world, world.renderer)


def test_a_blend_file_is_as_it_would_render_in_metres_and_none_of_its_scripts_runs(folder):
    world = World(str(folder / "yard.blend"), 0)
    assert np.allclose(world.scene.start, (0, 0, 6, 0), atol=1e-4)
    for renderer in (world.renderer, world.drawn_by("cycles-quick")):
        assert_is_the_yard(world, renderer)
        assert channels_at(renderer, (12, -12, 3)) == "g"
        depth_m = renderer.depth(SPOT, Pose(np.array([12.0, 0, 3]), camera_rotation(0)), 50)
        assert np.allclose(depth_m, 5, atol=0.01)
    assert world.clearance.at(np.array([10, 0, 6])) == pytest.approx(6, abs=0.01)  # what renders hide is not there
    assert world.clearance.at(np.array([-20, -20, 12])) == pytest.approx(2, abs=0.01)  # the top of the geometry nodes
    assert world.top_m == pytest.approx(10, abs=0.01)  # and no atmosphere
    assert not (folder / "ran").exists()


def test_a_yaml_file_gives_units_and_a_start_and_a_changed_texture_is_read_again(folder, tmp_path):
    for name in ("tiny.obj", "tiny.mtl", "ground.png"):
        shutil.copy(folder / name, tmp_path)
    with pytest.raises(DvgError, match=r"only 0\.8 x 0\.8 x 0\.1 m.*metres_per_unit"):
        World(str(tmp_path / "tiny.obj"), 0)
    (site := tmp_path / "site.yaml").write_text("file: tiny.obj\nmetres_per_unit: 100\nstart: {x_m: 1, y_m: 2, z_m: 7}")
    world = World(str(site), 0)
    assert_is_the_yard(world, world.renderer)
    assert world.start.position.tolist() == [1, 2, 7]
    Image.new("RGB", (8, 8), (0, 200, 0)).save(tmp_path / "ground.png")
    assert channels_at(World(str(site), 0).renderer, (25, -25, 5), -np.pi / 2) == "g"


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.blend", "not a blend", "cannot be read"),
        ("a.GLB", "{", "cannot be read"),
        ("a.obj", "# nothing", "no surfaces"),
        ("a.obj", "v 5e5 0 0\nv 5e5 0 90\nv 500090 0 0\nf 1 2 3", "from its origin"),
        ("a.fbx", "", r"ends in \.blend"),
        ("a.yaml", "file: a.obj\nmetres_per_unit:", "metres_per_unit: needs a value"),
        ("a.yaml", "file: gone.obj", "no scene file .*gone.obj"),
        ("a.yaml", "file: a.obj\nupp: z", "upp: unknown key"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(DvgError, match=cause):
        World(str(tmp_path / name), 0)
    assert not list(tmp_path.rglob("*.npz"))


def test_ground_of_two_triangles_is_hazy_only_far_away(tmp_path):
    corners = "".join(f"v {x * 9000} {y * 9000} 0 0 0 1\n" for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1)))
    (tmp_path / "plane.obj").write_text(f"{corners}f 1 2 3 4\n")
    renderer = World(str(tmp_path / "plane.obj"), 0).renderer
    assert channels_at(renderer, (0, 0, 10), -np.pi / 2) == "b"
    assert channels_at(renderer, (0, 0, 6000), -np.pi / 2) == "gb"


TOO_MANY = """
import bpy, sys
bpy.ops.mesh.primitive_grid_add(size=50, x_subdivisions=30, y_subdivisions=30)
bpy.context.object.modifiers.new("rows", "ARRAY").count = 5600
bpy.context.object.modifiers[0].show_viewport = False
bpy.ops.wm.save_as_mainfile(filepath=sys.argv[1])
"""


def test_past_the_size_limit_it_is_refused(tmp_path):
    subprocess.run([sys.executable, "-c", TOO_MANY, tmp_path / "big.blend"], check=True, capture_output=True)
    with pytest.raises(DvgError, match="over 10,000,000 triangles"):
        World(str(tmp_path / "big.blend"), 0)
