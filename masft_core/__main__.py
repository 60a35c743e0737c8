"""`python -m masft_core` is the `masft` command."""

import sys

from masft_core.cli import main

if __name__ == "__main__":
    sys.exit(main())
