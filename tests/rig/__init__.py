"""Harnesses that fly dvg and watch its MAVLink: on a stepped clock, and as real processes."""
