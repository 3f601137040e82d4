"""The `busser` command."""
