"""Finds the candidates: exactly, by hash codes, or on a cluster."""
