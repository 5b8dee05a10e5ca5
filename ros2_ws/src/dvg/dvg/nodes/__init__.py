"""The ROS 2 nodes. Each converts messages and calls `dvg.flight`."""
