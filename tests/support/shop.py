"""The simulated shop of `tastemap demo --shop`."""

from tastemap.jobs.imports import import_sample_shop
from tastemap.progress import no_progress

SPAGHETTI, PASSATA, PARMESAN, PESTO, COLANDER = PASTA = ["1", "2", "3", "4", "5"]
SUSHI = ["15", "16", "17", "18", "19"]


def open_shop(site):
    import_sample_shop(site.database, site.config, no_progress)
    return site.train()
