"""Between the library's types and ROS messages."""
