"""`python -m dvg`, for a workspace that has no `dvg` on its path."""

from dvg.cli import main

if __name__ == "__main__":
    main()
