"""`python -m fastid` is the `fastid` command."""

from fastid.cli import main

if __name__ == "__main__":
    main()
