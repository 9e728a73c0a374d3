"""The tables, figures, page and result files of a comparison."""
