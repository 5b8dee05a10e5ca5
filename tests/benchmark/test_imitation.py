import numpy as np
import pytest
import torch

from dvg.evaluation.imitation import risk_of
from dvg_geometry.frames import camera_rotation
from dvg_sim.outlook import CURVATURES, SLOPES_RAD


@pytest.mark.parametrize("speed", [1, 0.2])
def test_a_chunks_risk_is_that_of_its_turn_and_its_climb_at_any_speed(speed):
    """A level camera turns left at 0.05 rad a metre, which is about its -Y, and climbs at 0.2 rad."""
    motion = [0, -speed * np.sin(0.2), speed * np.cos(0.2), 0, -0.05, 0]
    batch = {
        "level_from_camera": camera_rotation(0).as_matrix()[None, None],
        "step_m": np.ones((1, 1, 1)),
        "risk": (10 * CURVATURES[:, None] + SLOPES_RAD)[None, None],
        "side_risk": np.ones((1, 1, 2)),
    }
    found = risk_of(torch.tensor(motion).expand(1, 1, 5, 6), {name: torch.tensor(each) for name, each in batch.items()})
    assert found.item() == pytest.approx(0.5 + 0.2)
