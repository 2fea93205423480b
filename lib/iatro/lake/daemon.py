"""Starts embedded Spark's Python workers on the installed pyspark.

Spark puts its zipped copy first, which every worker must compile again and every task reads again.
"""

import sys

if __name__ == "__main__":
    sys.path[:] = [entry for entry in sys.path if not entry.endswith((".zip", ".jar"))]
    from pyspark.daemon import manager

    manager()
