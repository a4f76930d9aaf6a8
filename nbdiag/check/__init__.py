"""From a cell to its check: `dry` interprets it, and `observer` follows it as it really runs."""
