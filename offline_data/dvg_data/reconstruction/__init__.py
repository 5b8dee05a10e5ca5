"""From a clip's frames to the path of its camera."""
