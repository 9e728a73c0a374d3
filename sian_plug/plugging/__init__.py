"""From entry points and a user's choices to plugins whose options and results are checked."""
