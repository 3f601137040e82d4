"""Everything that fits a network."""
