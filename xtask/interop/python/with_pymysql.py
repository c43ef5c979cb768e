import tempfile
from datetime import date, datetime, timedelta
from decimal import Decimal

import pymysql
from pymysql.constants import CLIENT

from account import LOGIN, NAME, same

connection = pymysql.connect(
    **LOGIN,
    local_infile=True,
    client_flag=CLIENT.MULTI_STATEMENTS | CLIENT.FOUND_ROWS,
    max_allowed_packet=64 << 20,
)
cursor = connection.cursor()
cursor.execute(
    """CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, s VARCHAR(20) UNIQUE, b LONGBLOB,
    n DECIMAL(8, 2), f DOUBLE, d DATE, at DATETIME(6), span TIME)"""
)
moment = datetime(2024, 2, 29, 1, 2, 3, 456)
row = (
    "Zoë's 🦀",
    b"\0\xff'",
    Decimal("12.50"),
    1.5,
    date(2024, 1, 31),
    moment,
    timedelta(hours=30),
)
cursor.execute("INSERT INTO t VALUES (NULL, %s, %s, %s, %s, %s, %s, %s)", row)
same(cursor.lastrowid, 1)
connection.commit()
cursor.execute("SELECT * FROM t")
same(cursor.fetchall(), ((1, *row),))
same([column[1] for column in cursor.description], [3, 253, 252, 246, 5, 10, 12, 11])

same(cursor.executemany("INSERT INTO t (s) VALUES (%s)", [("a",), ("b",)]), 2)
connection.rollback()
same(cursor.execute("UPDATE t SET f = f"), 1)
try:
    cursor.execute("INSERT INTO t (s) VALUES (%s)", (row[0].upper(),))
    raise AssertionError("a duplicate was accepted")
except pymysql.IntegrityError as error:
    same(error.args[0], 1062)

cursor.execute("SELECT 1; SELECT COUNT(*) FROM t")
same((cursor.fetchall(), cursor.nextset(), cursor.fetchall()), (((1,),), True, ((1,),)))

large = "x" * (17 << 20)
cursor.execute("SELECT %s AS large", (large,))
same(cursor.fetchone(), (large,))

with tempfile.NamedTemporaryFile("w") as file:
    file.writelines(f"{number},{number}.25\n" for number in range(3000))
    file.flush()
    load = "LOAD DATA LOCAL INFILE %s INTO TABLE t FIELDS TERMINATED BY ',' (s, n)"
    same(cursor.execute(load, (file.name,)), 3000)
connection.commit()
connection.ping()
connection.select_db(NAME)
with connection.cursor(pymysql.cursors.SSDictCursor) as streaming:
    streaming.execute("SELECT n FROM t WHERE id > 1")
    same(sum(each["n"] for each in streaming), Decimal("4499250.00"))
