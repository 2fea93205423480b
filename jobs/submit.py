"""The file to give spark-submit. It takes the same arguments as `iatro`."""

import sys

from iatro_jobs.cli import main

if __name__ == "__main__":
    sys.exit(main())
