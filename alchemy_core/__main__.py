"""`python -m alchemy_core` is `alchemy`."""

from alchemy_core.cli import main

if __name__ == "__main__":
    main()
