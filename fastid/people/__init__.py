"""Groups records into people: within a table, and in an index that keeps their ids and history."""
