import platform
import sys
import warnings

import bnkit
from benchmarks import (
    classifiers,
    files,
    gaussian,
    hard,
    inference,
    learning,
    sampling,
    scaling,
    structure,
)

JOBS = {
    job.__name__: job
    for module in (
        inference,
        hard,
        learning,
        structure,
        gaussian,
        classifiers,
        sampling,
        files,
        scaling,
    )
    for job in module.JOBS
}

if unknown := set(sys.argv[1:]) - set(JOBS):
    sys.exit(f"unknown: {', '.join(unknown)}; the jobs are {', '.join(JOBS)}")
warnings.simplefilter("ignore")
print(f"Python {platform.python_version()} on {platform.platform()}")
bnkit.warm_up()
for name in sys.argv[1:] or JOBS:
    print(f"\n## {name}\n", flush=True)
    JOBS[name]()
