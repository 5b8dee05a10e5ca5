"""The seeded generators. A change to any file here makes every cached scene stale."""
