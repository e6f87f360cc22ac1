"""The kinds as version 1 cleans them. Saved models rely on every rule here, so none may change."""
