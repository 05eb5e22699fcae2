"""Running the bundled workflow with Snakemake."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cknseq.files.writing import write_text
from cknseq.workflow.basis import text_digest
from cknseq.workflow.layout import WORKFLOW


def run_snakemake(
    config: Mapping[str, Any], cores: int | None, profile: str | None, further: Sequence[str]
) -> int:
    """Run the workflow, and return its exit status. `further` are Snakemake's own arguments."""
    # In a file, since --config would read a path as YAML; and among the results, for cluster jobs.
    # Named for its content, so that a second run cannot change the settings of the first.
    file = Path(config["results"], ".snakemake", f"batch-{text_digest([config])[:16]}.json")
    file.parent.mkdir(parents=True, exist_ok=True)
    write_text(file, [json.dumps(config)])
    command = [sys.executable, "-m", "snakemake", "--snakefile", str(WORKFLOW / "Snakefile")]
    command += ["--directory", config["results"], "--configfile", str(file)]
    command += ["--quiet", "rules", "host"]
    # Or Snakemake would prefer one in the current folder.
    command += ["--workflow-profile", str(WORKFLOW / "profiles" / "default")]
    if profile:
        bundled = WORKFLOW / "profiles" / profile
        command += ["--profile", str(bundled) if bundled.is_dir() else profile]
    if cores or not profile:
        command += ["--cores", str(cores or "all")]
    environment = os.environ | {"CKNSEQ_LAUNCH_FOLDER": str(Path.cwd())}
    with subprocess.Popen([*command, *further], env=environment) as run:
        try:
            return run.wait()
        finally:
            run.terminate()
