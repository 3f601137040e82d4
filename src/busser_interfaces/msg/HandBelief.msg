# What the hand is doing, and the belief over its position minus its target's.

std_msgs/Header header
string step
geometry_msgs/Vector3 offset  # m, the mean
geometry_msgs/Vector3 spread  # m, the standard deviation
bool holding
