"""Fits a vehicle's braking, drag and delay to a piloted flight."""
