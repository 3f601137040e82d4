# Where the tray lies.

geometry_msgs/Point position  # centre of its floor
float64 yaw                   # rad, of its length
geometry_msgs/Point[] places  # for stacks, on its floor
