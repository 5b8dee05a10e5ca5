"""The simulated world: Blender scenes, their renderer, a vehicle, a PX4 stand-in and an expert pilot."""
