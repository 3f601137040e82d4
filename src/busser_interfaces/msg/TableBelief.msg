# What the symbolic planner believes as it decides.

std_msgs/Header header
StackBelief[] stacks
int32[] hiding  # ids of the stacks behind which a glass could stand unseen
