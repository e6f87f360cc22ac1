"""Learning: the metric, the forest and the probability."""
