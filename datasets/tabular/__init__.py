"""What the rows of CSV, JSON Lines and text files are, and what their values mean.

A file is cut into blocks of whole rows. pyarrow parses a block, and its kernels settle the usual
values of a column at once. The rules in Python see the distinct values that are left, and any block
with something irregular in it. Both ways give the same result.
"""
