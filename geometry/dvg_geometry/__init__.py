"""Poses, motions, frames, cameras and the description of a vehicle."""
