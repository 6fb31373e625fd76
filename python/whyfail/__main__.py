"""`python -m whyfail` is the command."""

import os
import signal
import sys

from ._program import TROUBLE, WhyfailError, find_program


def main() -> None:
    # Python ignores these, and a command under `whyfail run` would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execv(find_program(), ["whyfail", *sys.argv[1:]])
    except (WhyfailError, OSError) as error:
        print(f"whyfail: {error}", file=sys.stderr)
        sys.exit(TROUBLE)


if __name__ == "__main__":
    main()
