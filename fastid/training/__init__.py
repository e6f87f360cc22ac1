"""From records to a model: the metric, the weights, the forest and the error rates."""
