"""The report: one pass over every example in bounded memory, and a page of what it found."""
