"""One self-contained HTML page about a run. Only the command line imports this package."""
