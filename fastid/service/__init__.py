"""`fastid serve`: an index over HTTP, as JSON, as FHIR, and as a page for a clerk."""
