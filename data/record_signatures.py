"""Write cknseq/jit/signatures.jsonl: the kernels that `discover` calls on the example."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from cknseq.api.motifs import discover
from cknseq.jit.kernel import Kernel
from cknseq.jit.signatures import FILE, described

PEAKS = Path(__file__).with_name("simulated_peaks.fa")
FEW_PEAKS = 20  # Weak evidence takes further steps.


def recorded_lines() -> list[str]:
    lines, call = {}, Kernel.__call__

    def record(kernel, *arguments):
        if not repr(kernel).startswith("cknseq.backends."):  # Their types depend on the width.
            lines[json.dumps(described((kernel, arguments)))] = None
        return call(kernel, *arguments)

    with patch.object(Kernel, "__call__", record), TemporaryDirectory() as folder:
        discover(PEAKS, Path(folder, "few"), top=FEW_PEAKS)
        discover(PEAKS, Path(folder, "all"))
    return list(lines)


if __name__ == "__main__":
    FILE.write_text("".join(f"{line}\n" for line in recorded_lines()))
