"""What every stage stands on: chunks, nodes, and the executor that runs them."""
