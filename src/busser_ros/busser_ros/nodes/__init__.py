"""One module a node, each with a `main`."""
