"""A scheduler's child process: runs one queued training, if any, then sees to the logs."""

import logging
import os
import signal
import sys
from collections.abc import Callable
from datetime import UTC, datetime

from tastemap.config import load_config
from tastemap.logs import configure_logging
from tastemap.store.database import open_database

NICENESS = 10  # requests on the same machine come first


def main() -> None:
    from tastemap.jobs.feedback import learn_from_clicks, roll_up_logs
    from tastemap.jobs.training import train

    config = load_config()
    configure_logging(config.log_level)
    database, failed = open_database(config.database_url), False
    steps: dict[str, Callable[[], object]] = {
        "fit": lambda: train(database, config),
        "roll-up": lambda: roll_up_logs(database, config, datetime.now(UTC)),
        "learning from clicks": lambda: learn_from_clicks(database, datetime.now(UTC)),
    }
    for name, step in steps.items():
        try:
            step()
        except Exception:
            logging.getLogger("tastemap.jobs").exception("%s failed", name)
            failed = True
    sys.exit(failed)


if __name__ == "__main__":
    # An exit, unlike the signal's default, lets the fit record that it was stopped.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    if hasattr(os, "nice"):  # Windows has none
        os.nice(NICENESS)
    main()
