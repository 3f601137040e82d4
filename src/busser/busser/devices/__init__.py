"""The protocols that skills see, and the arm's kinematics."""
