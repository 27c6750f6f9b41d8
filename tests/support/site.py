"""The whole application over real HTTP, in a thread: quicker to start than a process."""

import socket
import threading
from contextlib import contextmanager

import uvicorn

from tastemap.config import Config
from tastemap.jobs.training import train
from tastemap.server import application
from tastemap.store.database import open_database
from tests.support.client import Client
from tests.support.processes import eventually


class Site(Client):
    """With the API key, plus the site's `config` and `database`."""

    def train(self, **options):
        model = train(self.database, self.config, options)
        self.read("/readyz")
        return model


@contextmanager
def open_site(database_url, **settings):
    config = Config.model_construct(database_url=database_url, **settings)
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    server = uvicorn.Server(uvicorn.Config(application(config), log_config=None, lifespan="on"))
    thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
    thread.start()
    eventually(lambda: server.started or not thread.is_alive())
    key = {"authorization": f"Bearer {config.api_key}"} if config.api_key else {}
    address = f"http://127.0.0.1:{listener.getsockname()[1]}"
    with Site(base_url=address, headers=key, timeout=60) as site:
        site.config, site.database = config, open_database(database_url)
        try:
            yield site
        finally:
            server.should_exit = True
            thread.join()
            site.database.close()
