"""Text and batches of records as bytes: tidying, code points and edit distances."""
