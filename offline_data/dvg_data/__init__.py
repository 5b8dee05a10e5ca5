"""Offline tools for video and datasets."""
