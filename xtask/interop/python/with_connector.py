import io
from datetime import datetime, timedelta
from decimal import Decimal

import mysql.connector

from account import LOGIN, NAME, PASSWORD, same

for compress in (False, True):
    connection = mysql.connector.connect(**LOGIN, use_pure=True, compress=compress)
    plain, prepared = connection.cursor(), connection.cursor(prepared=True)
    plain.execute("DROP TABLE IF EXISTS t")
    prepared.execute(
        """CREATE TABLE t (id BIGINT UNSIGNED PRIMARY KEY, s TEXT, b MEDIUMBLOB, n DECIMAL(6, 3),
        at DATETIME(3), span TIME)"""
    )
    blob = bytes(range(256)) * 1000
    rest = (Decimal("-1.250"), datetime(2024, 5, 6, 7, 8, 9, 10000), timedelta(hours=26))
    insert = "INSERT INTO t VALUES (?, ?, ?, ?, ?, ?)"
    prepared.execute(insert, (2**64 - 1, "é", io.BytesIO(blob), *rest))
    prepared.executemany(insert, [(number, *[None] * 5) for number in range(5)])
    connection.commit()
    prepared.execute("SELECT * FROM t ORDER BY id DESC LIMIT ?", (1,))
    same(prepared.fetchall(), [(2**64 - 1, "é", blob, *rest)])

    for cursor in (plain, prepared):
        cursor.add_attribute("trace", "abc")
        cursor.execute("SELECT COUNT(*) FROM t WHERE id < %s", (3,))
        same(cursor.fetchall(), [(3,)])
        cursor.clear_attributes()
    connection.commit()

    read_only_cursor = 1
    handle = connection.cmd_stmt_prepare(b"SELECT id FROM t ORDER BY id LIMIT 3")["statement_id"]
    _, columns, _ = connection.cmd_stmt_execute(handle, flags=read_only_cursor)
    for expected in ([(0,), (1,)], [(2,)]):
        connection.cmd_stmt_fetch(handle, 2)
        same(connection.get_rows(binary=True, columns=columns)[0], expected)
    connection.commit()

    connection.start_transaction(True, "REPEATABLE READ", readonly=True)
    try:
        plain.execute("DELETE FROM t")
        raise AssertionError("a read-only transaction wrote")
    except mysql.connector.Error as error:
        same(error.errno, 1792)
    connection.rollback()

    plain.execute("SET @kept = 1")
    connection.cmd_reset_connection()
    plain.execute("SELECT @kept")
    same(plain.fetchall(), [(None,)])
    if not compress:  # The driver itself refuses the two together.
        connection.cmd_change_user(NAME, PASSWORD, NAME)
    connection.ping()
    same((connection.database, connection.time_zone), (NAME, "SYSTEM"))
    connection.close()
