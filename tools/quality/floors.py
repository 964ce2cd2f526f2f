"""The least that the improved mode has to reach. Raise a floor when its figure improves."""

SURVIVAL = {
    "lua.line": {
        "added": 0.94,
        "removed": 0.97,
        "reformatted": 0.86,
        "respelt": 0.999,
        "moved": 0.999,
        "renamed": 0.99,
        "version": 0.99,
    },
}
"""By profile and edit. The counts are exact, so the margins are not for noise."""
