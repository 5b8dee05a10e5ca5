"""Users' scene files. A change to any file here makes every cached import stale."""
