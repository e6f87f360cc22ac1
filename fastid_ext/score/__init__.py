"""From candidates to evidence, odds and a status."""
