import os
import subprocess
import sys

import pytest

from dvg.graph import ros_environment

FREEZING = """
import random, signal, subprocess, sys, time
import rclpy
from dvg.nodes.topics import ODOMETRY

rclpy.init()
node = rclpy.create_node(sys.argv[1])
if sys.argv[1] == "subscriber":
    node.create_subscription(ODOMETRY.kind, ODOMETRY.name, lambda _: None, ODOMETRY.qos(publishing=False))
    rclpy.spin(node)
publisher, message = node.create_publisher(ODOMETRY.kind, ODOMETRY.name, ODOMETRY.qos(publishing=True)), ODOMETRY.kind()
subscriber, rng = subprocess.Popen([sys.executable, __file__, "subscriber"]), random.Random(0)
try:
    while not publisher.get_subscription_count():
        time.sleep(0.05)
    for _ in range(2500):
        publisher.publish(message)
        until_s = time.perf_counter() + rng.uniform(0, 60e-6)
        while time.perf_counter() < until_s:
            pass
        subscriber.send_signal(signal.SIGSTOP)
        time.sleep(0.0005)
        publisher.publish(message)
        assert time.perf_counter() - until_s < 0.9
        subscriber.send_signal(signal.SIGCONT)
        time.sleep(0.002)
finally:
    subscriber.kill()
"""


@pytest.mark.real_time
def test_a_subscriber_frozen_as_it_wakes_never_stalls_the_publisher_of_odometry(tmp_path):
    """Over shared memory, about one such freeze in a thousand does."""
    (tmp_path / "node.py").write_text(FREEZING)
    command = [sys.executable, tmp_path / "node.py", "publisher"]
    subprocess.run(command, env=os.environ | ros_environment(), check=True, timeout=60)
