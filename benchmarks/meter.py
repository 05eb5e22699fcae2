"""`meter.py FILE LIMIT COMMAND...` runs a command, and writes its cost to FILE as JSON."""

import json
import resource
import subprocess
import sys
import time
from pathlib import Path


def main() -> None:
    file, limit, *command = sys.argv[1:]
    start, was_stopped = time.perf_counter(), False
    try:
        subprocess.run(command, timeout=float(limit) or None, check=True)
    except subprocess.TimeoutExpired:
        was_stopped = True
    wall, usage = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu, megabytes = usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6
    Path(file).write_text(json.dumps([wall, cpu, megabytes, was_stopped]))


if __name__ == "__main__":
    main()
