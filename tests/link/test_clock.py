import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from dvg.link.clock import RemoteClock


@given(st.floats(-1e6, 1e6), st.floats(0.95, 1.001), st.floats(0, 0.1), st.sampled_from([0, -2, -500]))
def test_it_finds_the_offset_through_delay_jitter_drift_and_a_restart(offset_s, speed, delay_s, leap_s):
    clock, rng = RemoteClock(), np.random.default_rng(0)
    for tick in range(400):
        now_s = tick / 30
        remote_s = offset_s + speed * now_s + leap_s * (now_s > 5)
        if tick % 15 == 0:
            clock.take_echo(now_s - delay_s, now_s + delay_s + rng.uniform(0, 0.01))
        clock.take_stamp(remote_s, now_s + delay_s + rng.uniform(0, 0.01))
        assert 5 < now_s < 11 or now_s < 1 or abs(clock.local_s(remote_s) - now_s) < 0.012
