"""What every op stands on: tensors, graphs, the op record, plans and tracing."""
