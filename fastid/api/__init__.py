"""What users import: `Index`, `Model`, `train`, `dedupe` and `evaluate`."""
