"""`%load_ext whyfail`: explains a cell that failed, below its traceback."""

from __future__ import annotations

import sys
from typing import Any

from ._api import diagnose
from ._program import WhyfailError


def _explain(result: Any) -> None:
    error = result.error_in_exec
    if error is None or isinstance(error, (KeyboardInterrupt, SystemExit)):
        return
    try:
        report = diagnose(error)
    except WhyfailError as trouble:
        print(f"whyfail: {trouble}", file=sys.stderr)
        return
    if report.findings:
        # The package itself needs no IPython, and only IPython calls this.
        sys.modules["IPython.display"].display(report)


def load_ipython_extension(shell: Any) -> None:
    """IPython calls this for `%load_ext whyfail`."""
    shell.events.register("post_run_cell", _explain)


def unload_ipython_extension(shell: Any) -> None:
    """IPython calls this for `%unload_ext whyfail`."""
    shell.events.unregister("post_run_cell", _explain)
