"""Flight logic: values and a time in, values out. No ROS, MAVSDK or clock."""
