"""A real nginx and a real PgBouncer, each on loopback in front of a server that a test started."""

import os
import socket
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.deploy.checkout import require
from tests.support.postgres import free_port
from tests.support.processes import eventually, running


@contextmanager
def _listening(command, port):
    def accepts():
        assert process.poll() is None, process.output()
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with running(command, os.environ) as process:
        eventually(accepts)
        yield


@contextmanager
def nginx(location):
    """Gives the address of a server with this `location` block."""
    program, port = require("nginx"), free_port()
    with tempfile.TemporaryDirectory() as folder:
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        paths = " ".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
        (config := Path(folder, "nginx.conf")).write_text(
            f"daemon off; master_process off; pid {folder}/pid; events {{}} "
            f"http {{ access_log off; {paths} server {{ listen 127.0.0.1:{port}; {location} }} }}"
        )
        with _listening([program, "-e", "stderr", "-c", config], port):
            yield f"http://127.0.0.1:{port}"


@contextmanager
def pgbouncer(postgres):
    """In transaction mode, handing out its sessions in turn. Gives the port."""
    program, port = require("pgbouncer"), free_port()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        (config := Path(folder, "pgbouncer.ini")).write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=tastemap\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\nserver_round_robin = 1\n"
        )
        as_user = ["--user", "nobody"] if os.geteuid() == 0 else []
        with _listening([program, *as_user, config], port):
            yield port
