"""The test of interactions that `confirm` and `cross-check` share. docs/method.md explains it."""
