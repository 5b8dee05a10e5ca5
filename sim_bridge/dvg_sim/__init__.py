"""The simulated world: Blender scenes, their renderer, a vehicle, a PX4 stand-in and an expert pilot."""

CRASH_CLEARANCE_M = 0.5  # from the middle of the vehicle to the nearest surface
NEAR_M, FAR_M = 0.2, 8000.0  # between which both renderers draw
