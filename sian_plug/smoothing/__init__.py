"""The one penalized fit behind the splines, the tests, purification and the bands."""
