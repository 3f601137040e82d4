"""Training the pouring networks, and fitting the simulator to a rig."""
