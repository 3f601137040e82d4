"""From a depth frame to the table, the things on it and the hand."""
