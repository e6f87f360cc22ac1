"""Only other kernels call this one: see scan.pxd."""
