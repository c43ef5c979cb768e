"""make.py SERVER FIXTURE: has a released server store a fixture's SQL. See README.md."""

import contextlib
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import bson
import pymongo
import pymysql
from bson.raw_bson import RawBSONDocument

SERVER = Path(sys.argv[1]).resolve()
FIXTURE = Path(sys.argv[2]).resolve()
MONGODB = os.environ["RECKON_MONGODB"]
# 2026-01-01 12:00 UTC. The tests open the fixtures an hour later.
NOON = 1_767_268_800


class Server:
    """A server whose clock reads `now` as it starts. It is killed at the end of a `with`."""

    def __init__(self, data_dir, now, flags=()):
        shift = str(now - int(time.time()))
        clock = {"LD_PRELOAD": str(Path("clock.so").resolve()), "CLOCK_SHIFT_SECONDS": shift}
        command = [SERVER, "serve", "--port=0", "--status-port=0", "--log-level=warn", *flags]
        self.process = subprocess.Popen(
            [*command, "--data-dir", data_dir], env=os.environ | clock, stdout=subprocess.PIPE
        )
        banner = b"".join(self.process.stdout.readline() for _ in range(3))
        self.port = int(re.search(rb" -P(\d+)", banner)[1])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.terminate()
        assert self.process.wait() == 0

    def connect(self, user="root", password=""):
        return pymysql.connect(
            host="127.0.0.1", port=self.port, user=user, password=password,
            autocommit=True, conv={}, use_unicode=False, ssl_disabled=True,
        )

    def run(self, name):
        """Returns the connection, so that what the file leaves open can stay open."""
        connection = self.connect()
        for sql in statements(name):
            expected = re.match(r"/\* (error \d+) \*/", sql)
            outcome = answer(connection, sql)
            failure = outcome.strip() if outcome.startswith("error ") else None
            assert failure == (expected and expected[1]), f"{sql}: {outcome}"
        return connection

    def record_answers(self, name):
        connection = self.connect()
        with open(FIXTURE / name, "w", encoding="utf-8") as file:
            for sql in statements("questions.sql"):
                file.write(f"> {sql}\n")
                if not sql.startswith("LOG IN "):
                    file.write(answer(connection, sql))
                    continue
                try:
                    connection = self.connect(*sql.split()[2:])
                except pymysql.MySQLError as error:
                    file.write(f"error {error.args[0]}\n")


def statements(name):
    text = re.sub(r"(?m)^-- .*\n", "", (FIXTURE / name).read_text(encoding="utf-8"))
    return [re.sub(r"\n\s*", " ", sql.strip()) for sql in text.split(";\n") if sql.strip()]


def answer(connection, sql):
    with connection.cursor() as cursor:
        try:
            cursor.execute(sql)
        except pymysql.MySQLError as error:
            return f"error {error.args[0]}\n"
        rows = [[b"NULL" if cell is None else cell for cell in row] for row in cursor]
    return "".join(b" | ".join(row).decode() + "\n" for row in rows)


def pack(folder, name):
    flags = ["--sparse", "--hole-detection=raw", "--sort=name", "--owner=0", "--group=0"]
    keys_and_logs = ["--exclude=*.pem", "--exclude=slow.log"]
    command = ["tar", *flags, *keys_and_logs, "-I", "gzip -9", "-cf", FIXTURE / name]
    subprocess.run([*command, "-C", folder, "."], check=True)


@contextlib.contextmanager
def filled_server(data_dir, flags=()):
    with Server(data_dir, NOON, flags) as server:
        server.run("first.sql")
        # A clean stop stores the minute of Top SQL and the day's request units.
        server.stop()
    with Server(data_dir, NOON + 600, flags) as server, server.run("second.sql"):
        # Row counts and the records of runaways are stored in the background.
        time.sleep(5)
        yield server


def make_folder():
    with filled_server("folder"):
        pass
    pack("folder", "folder.tar.gz")
    with Server("folder", NOON + 3600) as server:
        server.record_answers("folder.answers")


def make_cluster():
    flags = [f"--store={MONGODB}fixture?authSource=admin", "--peer-port=0"]
    with filled_server("node", flags) as server:
        server.stop()
    database = pymongo.MongoClient(MONGODB, document_class=RawBSONDocument).fixture
    os.mkdir("collections")
    for name in database.list_collection_names():
        documents = database[name].find().sort("_id")
        Path(f"collections/{name}.bson").write_bytes(b"".join(map(bson.encode, documents)))
    pack("collections", "cluster.tar.gz")
    with Server("node", NOON + 3600, flags) as server:
        server.record_answers("cluster.answers")


clock_source = Path(__file__).resolve().with_name("clock.c")
with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
    subprocess.run(["cc", "-shared", "-fPIC", "-o", "clock.so", clock_source], check=True)
    make_folder()
    make_cluster()
