"""The exact search: a metric, the segments that hold a registry, and the candidates found in them."""
