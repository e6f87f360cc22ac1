"""The kinds of field, one module each, and the reading of tables into cleaned records."""
