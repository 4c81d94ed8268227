"""A real PostgreSQL, and the servers that share a store in it."""

import contextlib
import itertools
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from harness.daemons import free_port
from harness.server import Server, eventually

PASSWORD = "test secret"


class Postgres:
    """On a loopback port. Its folder is its own, since it may run as another user."""

    def __init__(self, *options: str) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="orrery-postgres-"))
        self.port = free_port()
        self.options = list(options)
        self._numbers = itertools.count()
        self.start()

    def start(self) -> None:
        command = [str(Path(__file__).with_suffix(".sh")), str(self.folder), "-p", str(self.port)]
        command += ["-h", "127.0.0.1", *self.options]
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log)

        def ready() -> bool:
            if self.process.poll() is not None:
                raise RuntimeError(f"PostgreSQL did not start:\n{self.log()}")
            probe = [
                "pg_isready",
                "-q",
                "-h",
                str(self.folder),
                "-p",
                str(self.port),
                "-U",
                "orrery",
            ]
            return subprocess.run([*probe, "-d", "postgres"]).returncode == 0

        eventually(ready)

    def stop(self, crash: bool = False) -> None:
        """A crash writes nothing more, and the next start has to replay the log."""
        self.process.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
        self.process.wait(60)

    def log(self) -> str:
        return (self.folder / "log").read_text(errors="replace")

    def sql(self, database: str, *statements: str) -> str:
        command = ["psql", "-XqAt", "-v", "ON_ERROR_STOP=1", "-h", str(self.folder)]
        command += ["-p", str(self.port), "-U", "orrery", "-d", database]
        command += [f"--command={statement}" for statement in statements]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()

    def new_database(self) -> str:
        """Its owner has the same name, and is no superuser."""
        name = f"store{next(self._numbers)}"
        self.sql(
            "postgres",
            f"CREATE ROLE {name} LOGIN PASSWORD '{PASSWORD}'",
            f"CREATE DATABASE {name} OWNER {name}",
        )
        return name

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop(crash=True)
        shutil.rmtree(self.folder)


class Store:
    """A new database and a volume. It stops the servers that it has started."""

    def __init__(self, postgres: Postgres, folder: Path) -> None:
        self.postgres, self.folder = postgres, folder
        self.database = postgres.new_database()
        self.volume = folder / "volume"
        self.servers: list[Server] = []

    def url(self, port: int | None = None) -> str:
        address = f"127.0.0.1:{port or self.postgres.port}"
        return f"postgresql://{self.database}:test%20secret@{address}/{self.database}"

    def sql(self, *statements: str) -> str:
        return self.postgres.sql(self.database, "SET search_path = orrery", *statements)

    def start(self, name: str, *flags: str, env: Mapping[str, str] | None = None) -> Server:
        server = Server(
            self.folder / name,
            f"--server-name={name}",
            *flags,
            env={"ORRERY_STORE": self.url(), **(env or {})},
            data_dir=self.volume,
        )
        self.servers.append(server)
        return server

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for server in self.servers:
            server.stop(signal.SIGKILL)


class Wire:
    """A path to the database that can be cut, so that nothing passes and nobody is told."""

    def __init__(self, postgres: Postgres) -> None:
        self._target = ("127.0.0.1", postgres.port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port: int = self._listener.getsockname()[1]
        self.whole = threading.Event()
        self.whole.set()
        # A connection that sends these bytes is closed in place of its next answer.
        self.lose_answer_to: bytes | None = None
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        while self._listener.fileno() >= 0:
            with contextlib.suppress(OSError):
                near, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=(near,), daemon=True).start()

    def _serve(self, near: socket.socket) -> None:
        doomed = threading.Event()

        def pump(source: socket.socket, sink: socket.socket) -> None:
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with contextlib.suppress(OSError):
                while (data := source.recv(1 << 20)) and (source is near or not doomed.is_set()):
                    self.whole.wait()
                    if source is near and self.lose_answer_to and self.lose_answer_to in data:
                        self.lose_answer_to = None
                        doomed.set()
                    sink.sendall(data)
            self.whole.wait()
            with contextlib.suppress(OSError):
                sink.shutdown(socket.SHUT_RDWR)

        with contextlib.suppress(OSError), near, socket.create_connection(self._target) as far:
            threading.Thread(target=pump, args=(near, far), daemon=True).start()
            pump(far, near)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.whole.set()
        self._listener.close()
