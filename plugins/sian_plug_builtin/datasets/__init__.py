"""Tables that `--data` finds by name."""
