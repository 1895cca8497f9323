"""The job, for spark-submit and Databricks. It takes the options of `rrnorm run`.

spark-submit jobs/normalize.py --config conf/local.yaml
"""

import sys

from rrnorm_jobs.cli import main

if __name__ == "__main__":
    try:
        main(["run", *sys.argv[1:]], prog_name="rrnorm")
    except SystemExit as ending:
        # Databricks counts any SystemExit as a failure, even with code 0.
        if ending.code:
            raise
