"""Texts that are compared by their words: titles, descriptions and the names of organisations."""
