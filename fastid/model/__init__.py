"""From candidates to evidence, odds, error rates and a status."""
