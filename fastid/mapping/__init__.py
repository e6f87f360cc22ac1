"""From the columns of a table to fields: choosing them, pairing them, and reading records."""
