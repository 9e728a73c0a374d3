"""A model whose terms are tables, written as a workbook, as SQL or as JSON."""
