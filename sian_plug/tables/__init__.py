"""From files and DataFrames to encoded rows."""
