"""The compiled kernels of fastid. They see only numbers and pointers, and run without the GIL."""
