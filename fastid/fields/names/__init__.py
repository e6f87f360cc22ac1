"""People's names: their scripts, their words, their parts, and the costs of their letters."""
