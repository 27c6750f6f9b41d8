"""The child process in which a scheduler runs one queued training."""

import logging
import os
import sys

from tastemap.config import load_config
from tastemap.logs import configure_logging
from tastemap.store.database import open_database

NICENESS = 10  # requests on the same machine come first


def main() -> None:
    from tastemap.jobs.training import train

    config = load_config()
    configure_logging(config.log_level)
    try:
        train(open_database(config.database_url), config)
    except Exception:
        logging.getLogger("tastemap.jobs").exception("fit failed")
        sys.exit(1)


if __name__ == "__main__":
    os.nice(NICENESS)
    main()
