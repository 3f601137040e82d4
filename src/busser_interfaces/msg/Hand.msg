# Where the camera sees the hand.

geometry_msgs/Point position   # midway between the fingertips
geometry_msgs/Point[<=1] held  # foot of the glass between the fingers
