"""The papers' learning algorithms, on plain arrays. They know nothing of records."""
