"""The benchmark of `sprofile record`."""
