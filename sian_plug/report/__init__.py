"""Results as users read them: in the terminal, as HTML pages and as result files."""
