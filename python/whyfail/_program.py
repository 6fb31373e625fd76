"""Finds and runs the `whyfail` program."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from functools import lru_cache
from importlib import metadata
from pathlib import Path
from typing import Sequence

from ._report import Report, parse_report

#: The program's exit status when it could not do the job.
TROUBLE = 2


class WhyfailError(Exception):
    """whyfail could not do the job. If it could do a part, such as all inputs but one, `report` has that part."""

    def __init__(self, message: str, report: Report | None = None) -> None:
        super().__init__(message)
        self.report = report


@lru_cache(maxsize=None)
def find_program() -> str:
    """The program of the wheel that brought this package. The PATH may lack it, or have another release."""
    packages = Path(__file__).resolve().parent.parent
    # `pip install --target` moves the program here, and leaves the old place in the wheel's record.
    candidates = [packages / "bin" / "whyfail"]
    for wheel in metadata.distributions(name="whyfail", path=[str(packages)]):
        candidates += [Path(str(file.locate())) for file in wheel.files or [] if file.name == "whyfail"]
    for candidate in candidates:
        if candidate.is_file():
            return str(candidate)
    raise WhyfailError(f"the whyfail program is missing from the installation in {packages}; install the wheel again")


def run(arguments: Sequence[str], text: bytes = b"") -> Report:
    """Runs the program with `text` as its standard input, and reads its report."""
    # Fixes that install a package must name this Python, which a notebook's PATH often does not lead to.
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ.get("PATH", os.defpath)])
    try:
        done = subprocess.run(
            [find_program(), *arguments], input=text, capture_output=True, env={**os.environ, "PATH": path}
        )
    except OSError as error:
        raise WhyfailError(f"cannot run the whyfail program: {error}") from error
    report = parse_report(json.loads(done.stdout)) if done.stdout and done.returncode >= 0 else None
    if report is not None and done.returncode < TROUBLE:
        return report
    lines = done.stderr.decode(errors="replace").strip().splitlines()
    message = "\n".join(line[len("whyfail: ") :] if line.startswith("whyfail: ") else line for line in lines)
    raise WhyfailError(message or f"the whyfail program ended with status {done.returncode}", report)
