"""The arrays of a segment: making them, and showing them to the other kernels."""
