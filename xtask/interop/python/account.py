"""The account and the empty database that `cargo xtask interop` made for this client."""

import os

HOST = "127.0.0.1"
PORT = int(os.environ["DB_PORT"])
NAME = os.environ["DB_NAME"]
PASSWORD = os.environ["DB_PASSWORD"]
LOGIN = {"host": HOST, "port": PORT, "user": NAME, "password": PASSWORD, "database": NAME}


def same(found: object, expected: object) -> None:
    assert found == expected, f"found {found!r:.2000}, expected {expected!r:.2000}"
