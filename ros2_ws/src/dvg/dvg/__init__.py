"""The flight stack: logic, ROS 2 nodes, evaluation, takes and commands."""
