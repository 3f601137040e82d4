# A spot in the table frame, and the glasses that stand there.

geometry_msgs/Point position  # centre of the foot
uint8 big
uint8 small
