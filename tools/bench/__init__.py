"""The benchmark: cost of the plugin as a ratio to that of the built-in pass."""
