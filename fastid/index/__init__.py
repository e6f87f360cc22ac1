"""The work on an index that takes tables: building, retraining, asking and resolving."""
