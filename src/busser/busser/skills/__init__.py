"""Each skill is a belief and a policy over it."""
