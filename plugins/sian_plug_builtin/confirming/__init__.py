"""The test of interactions that the selector `confirm` makes. docs/method.md explains it."""
