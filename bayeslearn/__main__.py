"""`python -m bayeslearn` is the `bayeslearn` command."""

from bayeslearn.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
