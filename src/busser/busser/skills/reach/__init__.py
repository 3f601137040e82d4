"""Moving one stack: grasp, carry, release."""
