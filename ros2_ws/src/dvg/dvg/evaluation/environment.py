"""The simulator as a Gymnasium environment. Importing this registers `dvg/Filming-v0`."""

from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces

from dvg.config import load_vehicle
from dvg.evaluation import protocol
from dvg.evaluation.episode import ACTION_SHAPE, Episode, motions_of
from dvg.settings import Settings, parse_settings
from dvg_geometry.arrays import Array
from dvg_model.runtime.description import MOTION_RATE_HZ, MOTIONS_PER_IMAGE, STYLES, Style
from dvg_sim.world import World

CRASH_REWARD = -10.0
MAX_DISTANCE_M = 40_000.0  # the longest shot, at the fastest action

Observation = dict[str, Any]


class FilmingEnv(gymnasium.Env[Observation, Array]):
    """A step is one picture and five motions. Its reward is the share flown of a chunk at the style's speed."""

    metadata: ClassVar[dict[str, Any]] = {"render_modes": ["rgb_array"], "render_fps": 3}  # type: ignore[misc]

    def __init__(
        self,
        scene: str = "forest",
        scene_seed: int = 1000,
        style: Style | None = None,
        vehicle: str = Settings.vehicle,
        guard: bool = True,
        ideal_camera: bool = False,
        duration_s: float = 10.0,
        renderer: str = "live",
        render_mode: str | None = None,
    ) -> None:
        """With no `style`, two runs in three are `fpv`. An ideal camera has no guard."""
        parse_settings({"seed": scene_seed, "style": style, "duration": duration_s, "renderer": renderer})
        self.render_mode, self._world, self._style = render_mode, World(scene, scene_seed), style
        self._setup = None if ideal_camera else load_vehicle(vehicle), guard, duration_s, renderer
        self._episode: Episode | None = None
        bounds = np.repeat([MAX_DISTANCE_M, 1], [3, 4]).astype(np.float32)
        self.action_space = spaces.Box(-1, 1, ACTION_SHAPE)
        self.observation_space = spaces.Dict(
            image=spaces.Box(0, 255, (*protocol.PICTURE[::-1], 3), np.uint8),
            pose=spaces.Box(-bounds, bounds),
            executed=spaces.Box(-1, 1, ACTION_SHAPE),
            style=spaces.Discrete(len(STYLES)),
        )

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        style = self._style or ("fpv" if self.np_random.integers(3) else "steady")
        self._episode = Episode(
            self._world, protocol.draw_start(self._world, style, self.np_random), style, *self._setup
        )
        return self._episode.observation(), {}

    def step(self, action: Array) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        episode = self._episode
        if episode is None or episode.over or episode.tally.crashed:
            raise gymnasium.error.ResetNeeded("call reset() before the first step, and after each run's last")
        before = episode.camera.position
        episode.advance(motions_of(action))
        chunk_m = protocol.SPEED_MPS[episode.style] * MOTIONS_PER_IMAGE / MOTION_RATE_HZ
        crashed, flown = episode.tally.crashed, float(np.linalg.norm(episode.camera.position - before)) / chunk_m
        info: dict[str, Any] = episode.row() if crashed or episode.over else {}
        reward = CRASH_REWARD if crashed else min(flown, 1.0)
        return episode.observation(), reward, crashed, episode.over and not crashed, info

    def render(self) -> Any:
        return self._episode.picture() if self._episode and self.render_mode else None

    def close(self) -> None:
        self._world.close()


gymnasium.register("dvg/Filming-v0", f"{__name__}:FilmingEnv")
