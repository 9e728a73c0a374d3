"""What plugins and the core agree on: interfaces, problems, objectives, errors and limits."""
