"""Kernels that only the files of earlier releases need."""
