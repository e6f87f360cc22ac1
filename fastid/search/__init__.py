"""Finds the candidates: exactly, or by hash codes."""
