"""From one piece of a video to a clip, or to the reason why it is none."""

import tempfile
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image
from PIL.ImageFilter import Color3DLUT
from scipy.spatial.transform import Rotation

from dvg_data import keywords, smoothing, subtitles, telemetry
from dvg_data.dataset import MIN_POSES, POSE_RATE_HZ, Clip, Rejection, Trajectory, write_clip
from dvg_data.faults import Fault, Rejected
from dvg_data.footage import Footage, plainness, read_footage
from dvg_data.plan import Piece, Plan
from dvg_data.reconstruction import colmap, keyframes, paper
from dvg_data.reconstruction.flow import measure_flow, require_travel
from dvg_geometry.arrays import Array
from dvg_geometry.errors import DvgError
from dvg_geometry.files import written_whole
from dvg_geometry.pose import rotation_from_wxyz, wxyz

MOST_GAP_S = 0.35  # between poses of one path
TITLE_COLOUR, TITLE_SMOOTH = 0.85, 0.8
FPV_ROLL_RAD_S = 0.08  # how much the rate of roll varies at least, where no gimbal levels the camera


def make_clip(video: Path, plan: Plan, piece: Piece, lut: Color3DLUT | None, folder: Path) -> Clip | Rejection:
    """Writes its files: for a piece that has no path, just one picture."""
    recipe = paper if plan.choices.recipe == "paper" else keyframes
    if piece.reason:
        footage = read_footage(video, (piece.first + piece.end - 1) / 2 / POSE_RATE_HZ, 1, lut=lut)
    else:
        footage = read_footage(
            video, piece.first / POSE_RATE_HZ, piece.end - piece.first, recipe.LONG_SIDE, piece.bars, lut
        )
    try:
        if piece.reason:
            raise DvgError(piece.reason)
        found = _reconstruct(footage, plan.choices.recipe)
        raw, numbers = _longest_stretch(found, footage, piece)
    except DvgError as error:
        for rgb in footage.pictures[len(footage.pictures) // 2 :][:1]:
            with written_whole(folder / "clips" / f"{plan.id_of(piece)}.jpg") as scratch:
                Image.fromarray(rgb).save(scratch)
        return plan.rejection(piece, str(error))

    times_s = numbers / POSE_RATE_HZ
    even = smoothing.resampled(raw, times_s)
    normalise = even[0], rotation_from_wxyz(even[0, 3:]).inv(), 1 / smoothing.steps_of(even).mean()
    raw, even = Trajectory(raw.times_s, _moved(raw.poses, *normalise)), _moved(even, *normalise)
    track = Trajectory(times_s, smoothing.smoothed(even))
    try:
        smoothing.require_believable(even, track.poses)
        reason = None
    except Rejected as error:
        reason = str(error)

    style = plan.choices.style or keywords.style_in(keywords.read_about(video)) or _style_of(track.poses)
    placing, note = _placing(video, track, style)
    if placing:
        place = track.poses[0], placing.rotation, placing.scale
        track, raw = (Trajectory(each.times_s, _moved(each.poses, *place)) for each in (track, raw))
    clip = Clip(
        id=plan.id_of(piece),
        source=plan.source,
        source_name=plan.source_name,
        style=style,
        poses=len(numbers),
        fps=15,
        view_deg=found.view_deg,
        metric=placing is not None,
        upright=placing is not None and placing.upright,
        rendered=False,
        note=note,
    )
    write_clip(folder, clip, [footage.pictures[number - piece.first] for number in numbers], track, raw)
    return plan.rejection(piece, reason, clip) if reason else clip


def _reconstruct(footage: Footage, recipe: str) -> colmap.Reconstruction:
    if len(footage.greys) < keyframes.LEAST_KEYFRAMES:
        raise Rejected(Fault.SHORT, f"it has only {len(footage.greys)} different frames")
    colour, smooth = np.median([plainness(rgb) for rgb in footage.pictures[::7]], axis=0)
    title = Rejected(Fault.TITLE, "text or a logo stands on a plain background")
    if colour > TITLE_COLOUR:
        raise title
    try:
        require_travel(flow := measure_flow(footage.greys))
    except Rejected:
        if smooth > TITLE_SMOOTH:
            raise title from None
        raise
    with tempfile.TemporaryDirectory(prefix="dvg-") as scratch:
        if recipe == "paper":
            return paper.reconstruct(footage.greys, Path(scratch))
        return keyframes.reconstruct(footage.greys, flow, Path(scratch))


def _longest_stretch(found: colmap.Reconstruction, footage: Footage, piece: Piece) -> tuple[Trajectory, Array]:
    """Its poses, and the numbers at 15 Hz of the moments that they cover."""
    frames = np.array(list(found.poses))
    frames = max(np.split(frames, np.flatnonzero(np.diff(footage.times_s[frames]) > MOST_GAP_S) + 1), key=len)
    numbers, times_s = piece.first + np.arange(len(footage.pictures)), footage.times_s[frames]
    showing = np.searchsorted(footage.times_s, numbers / POSE_RATE_HZ + 0.001, "right") - 1
    numbers = numbers[(frames[0] <= showing) & (showing <= frames[-1])]
    if len(numbers) < MIN_POSES or len(frames) < 2:
        raise Rejected(Fault.NO_PATH, f"only {len(frames)} frames in a row were placed; a clip needs {MIN_POSES}")
    return Trajectory(times_s, np.array([found.poses[frame] for frame in frames])), numbers


def _moved(poses: Array, origin: Array, rotation: Rotation, scale: float) -> Array:
    positions = scale * rotation.apply(poses[:, :3] - origin[:3])
    return np.hstack([positions, wxyz(rotation * rotation_from_wxyz(poses[:, 3:]))])


def _style_of(poses: Array) -> Literal["fpv", "steady"]:
    rotations = rotation_from_wxyz(poses[::3, 3:])
    _, yaws, rolls = (rotations[:-1].inv() * rotations[1:]).as_rotvec().T * POSE_RATE_HZ / 3
    # A level camera that looks down rolls too, in proportion to its yaw.
    banking = rolls - yaws * (rolls @ yaws) / (yaws @ yaws + 1e-9)
    return "fpv" if banking.std() > FPV_ROLL_RAD_S else "steady"


def _placing(video: Path, track: Trajectory, style: str) -> tuple[telemetry.Placing | None, str | None]:
    try:
        if not (cues := subtitles.telemetry(video)):
            raise DvgError("no DJI telemetry lies beside the video")
        placing = telemetry.place(track, cues, style)
    except DvgError as error:
        return None, f"no scale: {error}"
    return placing, None if placing.upright else "no gravity: the path and the telemetry leave its direction open"
