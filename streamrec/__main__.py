"""`python -m streamrec`."""

import sys

from streamrec.cli import main

if __name__ == "__main__":
    sys.exit(main())
