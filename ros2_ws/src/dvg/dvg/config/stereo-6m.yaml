# A simulated quadrotor with a small stereo camera that sees 6 m. The figures describe no real airframe.
radius_m: 0.3
tracking_margin_m: 1.2
drift_mps: 0.2
start_bubble_m: 3.7
thinnest_obstacle_m: 0.2
delay_s: 0.3
drag_per_s: 0.2
limits:
  speed_mps: 8
  climb_mps: 2.5
  descent_mps: 1.3
  braking_mps2: 4
  jerk_mps3: 6
  yaw_rate_dps: 200
gimbal: three-axis
camera: {width: 640, height: 360, view_deg: 90, fps: 20}
sensors:
  - topic: depth
    width: 320
    height: 186
    view_deg: 87
    range_m: 6
    sky: clear
    mount: {pitch_up_deg: 3}
