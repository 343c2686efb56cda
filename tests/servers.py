"""Real servers on loopback, started for a test or a benchmark and stopped after it."""

import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
import psycopg
import pytest

ROOT = Path(__file__).parent.parent


def program(*names):
    """Return a program's path. Without it the test is skipped, which CI does not allow."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    path = os.pathsep.join([*map(str, debian), os.environ["PATH"]])
    if not (found := [*filter(None, (shutil.which(name, path=path) for name in names))]):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not installed")
    return found[0]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def eventually(condition, *, seconds=300, every=0.05):
    """Return the first true result of `condition`."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(every)
    return result


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Process:
    """A program that can be stopped and started again, as a context manager."""

    def __init__(self, command, *, ready=lambda: True, **options):
        self.command, self.ready, self.options = [str(word) for word in command], ready, options

    def start(self):
        self.popen = subprocess.Popen(self.command, stdin=subprocess.DEVNULL, **self.options)
        eventually(lambda: self.popen.poll() is not None or self.ready())
        assert self.popen.poll() is None, f"{self.command} ended at once"
        return self

    def stop(self, signal=15):
        self.popen.send_signal(signal)
        self.popen.wait(60)

    __enter__ = start

    def __exit__(self, *_):
        self.stop()


@contextmanager
def redis_server():
    port = free_port()
    command = [program("redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", ""]
    with Process(command, ready=lambda: listening(port), stdout=subprocess.DEVNULL) as server:
        server.url = f"redis://127.0.0.1:{port}/0"
        yield server


class Postgres(Process):
    def __init__(self, folder, options):
        self.port = free_port()
        command = [program("postgres"), "-D", folder, "-p", self.port, "-h", "127.0.0.1", "-k", ""]
        super().__init__(command, ready=self._accepts, stderr=subprocess.DEVNULL, **options)

    def url(self, database="postgres"):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def stop(self, signal=2):
        super().stop(signal)

    def _accepts(self):
        try:
            psycopg.connect(self.url()).close()
        except psycopg.OperationalError:
            return False
        return True


@contextmanager
def postgres_server():
    with TemporaryDirectory() as folder:
        options = {"cwd": folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            options["user"] = "nobody"
            shutil.chown(folder, "nobody")
        initdb = [program("initdb"), "-D", folder, "-U", "postgres", "-A", "trust", "-E", "UTF8"]
        subprocess.run([*initdb, "--no-sync"], check=True, capture_output=True, **options)
        with Postgres(folder, options) as server:
            yield server


class Site(ExitStack):
    """The product as an operator runs it, in its own folder. Leaving stops all that it started."""

    def __init__(self, folder, **variables):
        super().__init__()
        self.folder, self.port = Path(folder), free_port()
        self.data, self.url = self.folder / "data", f"http://127.0.0.1:{self.port}"
        ours = ("JEVSITE_", "DJANGO_", "DATABASE_URL", "REDIS_URL")
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
        self.env |= {"JEVSITE_DATA_DIR": str(self.data), **variables}

    def command(self, *words):
        return [sys.executable, str(ROOT / "manage.py"), *map(str, words)]

    def run(self, *words, check=True):
        done = subprocess.run(self.command(*words), env=self.env, capture_output=True, text=True)
        assert done.returncode == 0 or not check, done.stderr
        return done

    def apply(self, toml):
        (path := self.folder / "site.toml").write_text(toml)
        return self.run("apply", path)

    def client(self, name="service"):
        key = self.run("createkey", name).stdout.split()[-1]
        headers = {"Authorization": f"Bearer {key}"}
        client = httpx2.Client(base_url=f"{self.url}/api/v1/", headers=headers, timeout=70)
        return self.enter_context(client)

    def sign_in(self, name="admin"):
        """Make an admin, and return a client that holds their session and can post forms."""
        password = self.run("createuser", name, "--role", "admin").stdout.split()[-1]
        browser = self.enter_context(httpx2.Client(base_url=self.url, timeout=70))
        browser.headers["X-CSRFToken"] = browser.get("/accounts/login/").cookies["csrftoken"]
        reply = browser.post("/accounts/login/", data={"username": name, "password": password})
        browser.headers["X-CSRFToken"] = reply.cookies["csrftoken"]
        return browser

    def query(self, sql):
        """Run one statement on the store, with none of the product's code, and return its rows."""
        if url := self.env.get("DATABASE_URL"):
            store = psycopg.connect(url, autocommit=True)
        else:
            store = sqlite3.connect(self.data / "jevsite.sqlite3", timeout=60, isolation_level=None)
        with closing(store):
            cursor = store.execute(sql)
            return cursor.fetchall() if cursor.description else []

    def serve(self):
        command = self.command("serve", "--port", self.port)
        options = {"env": self.env, "stdout": subprocess.DEVNULL}
        return self.enter_context(Process(command, ready=self._answers, **options))

    def worker(self):
        return self.enter_context(Process(self.command("worker"), env=self.env))

    def _answers(self):
        return listening(self.port) and httpx2.get(f"{self.url}/api/v1/", timeout=60)
