"""Groups records into people, and keeps their ids and history in an index."""
