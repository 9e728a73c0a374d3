"""The rivals of the SIAN paper, for the tables of `compare`."""
