"""From candidates to an answer: the evidence, its score, a probability and a threshold."""
