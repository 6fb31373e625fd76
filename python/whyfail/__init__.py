"""Names the root cause of a native or GPU failure.

>>> import whyfail
>>> report = whyfail.diagnose("./app: /lib64/libc.so.6: version `GLIBC_2.34' not found (required by ./app)")
>>> report.findings[0].id
'loader.glibc-too-old'

The work is done by the static `whyfail` program, so this package loads where native extensions do not.
"""

from ._api import Input, check, diagnose
from ._ipython import load_ipython_extension, unload_ipython_extension
from ._program import WhyfailError
from ._report import Ending, Event, Evidence, Finding, Fix, Limit, Report, Step, Symptom

__all__ = [
    "Ending",
    "Event",
    "Evidence",
    "Finding",
    "Fix",
    "Input",
    "Limit",
    "Report",
    "Step",
    "Symptom",
    "WhyfailError",
    "check",
    "diagnose",
    "load_ipython_extension",
    "unload_ipython_extension",
]
