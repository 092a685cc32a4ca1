"""The entry point of `python -m linky`."""

import sys

from linky.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
