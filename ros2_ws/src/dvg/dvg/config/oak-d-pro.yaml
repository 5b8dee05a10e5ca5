# An example: an OAK-D Pro, whose colour camera also films.
# Everything else is a guess at a 2 kg quadrotor. Measure your own, and then add `measured: true`.
radius_m: 0.4
tracking_margin_m: 1.3
start_bubble_m: 4.2
thinnest_obstacle_m: 0.2
delay_s: 0.3
drag_per_s: 0.2
limits: {speed_mps: 5, climb_mps: 2, descent_mps: 1, braking_mps2: 3, jerk_mps3: 6, yaw_rate_dps: 120}
start_channel: 7
gimbal: none
camera: {width: 1280, height: 720, view_deg: 69, fps: 30, mount: {forward_m: 0.12}}
sensors:
  - {topic: depth, width: 640, height: 400, view_deg: 80, range_m: 8, sky: extend, mount: {forward_m: 0.12, pitch_up_deg: 3}}
