"""Looking at a dataset: in a terminal, as a picture, in a notebook and as a report."""
