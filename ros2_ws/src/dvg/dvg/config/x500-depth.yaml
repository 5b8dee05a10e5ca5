# The x500_depth of PX4's Gazebo models. Sizes, drag and sensors are worked out from that model's files; the margins,
# delay and limits are those of stereo-20m.
radius_m: 0.4
tracking_margin_m: 1.3
drift_mps: 0.2
start_bubble_m: 3.8
thinnest_obstacle_m: 0.2
delay_s: 0.3
drag_per_s: 0.12
limits:
  speed_mps: 8
  climb_mps: 2.5
  descent_mps: 1.3
  braking_mps2: 4
  jerk_mps3: 6
  yaw_rate_dps: 200
gimbal: none
camera:
  width: 1920
  height: 1080
  view_deg: 69
  fps: 30
  mount: {forward_m: 0.132, up_m: 0.021}
sensors:
  - topic: depth
    width: 640
    height: 480
    view_deg: 73
    range_m: 19
    sky: clear
    mount: {forward_m: 0.132, up_m: 0.021}
