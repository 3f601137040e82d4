"""Devices emulated at the wire, on pseudo-terminals and loopback, so that the real drivers run in tests."""
