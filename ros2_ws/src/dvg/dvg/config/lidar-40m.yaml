# A simulated quadrotor with a lidar that sees 40 m all round. The figures describe no real airframe.
radius_m: 0.3
tracking_margin_m: 1.3
drift_mps: 0.2
start_bubble_m: 3.8
thinnest_obstacle_m: 0.2
delay_s: 0.3
drag_per_s: 0.2
limits:
  speed_mps: 10
  climb_mps: 2.5
  descent_mps: 1.3
  braking_mps2: 4
  jerk_mps3: 6
  yaw_rate_dps: 200
gimbal: three-axis
camera: {width: 640, height: 360, view_deg: 90, fps: 20}
sensors:
  - kind: cloud
    topic: points
    view_deg: 360
    lowest_deg: -27
    highest_deg: 33
    spacing_deg: 0.5
    range_m: 40
    sky: clear
