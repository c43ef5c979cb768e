"""What mycli asks in the background on a terminal, to complete names. It only logs a failure."""

import logging

from mycli.packages.execution.sql_execute import SQLExecute

from account import HOST, NAME, PASSWORD, PORT, same

failures = []
handler = logging.Handler(logging.WARNING)
handler.emit = lambda record: failures.append(record.getMessage())
logging.getLogger("mycli").addHandler(handler)

shell = SQLExecute(NAME, NAME, PASSWORD, HOST, PORT, None, "utf8mb4", False, None)
list(shell.run("CREATE TABLE c (t INT, e ENUM('x', 'y'), FOREIGN KEY (t) REFERENCES t (id))"))
same(NAME in shell.databases(), True)
same(list(shell.tables()), [("c",), ("t",)])
same(list(shell.table_columns()), [("c", "t"), ("c", "e"), ("t", "id"), ("t", "name")])
same(sorted(shell.indexed_columns()), [("c", "t"), ("t", "id")])
same(list(shell.enum_values()), [("c", "e", ["x", "y"])])
same(list(shell.foreign_keys()), [("c", "t", "t", "id")])
same(list(shell.functions()) + list(shell.procedures()), [])
same("utf8mb4" in (row[0] for row in shell.character_sets()), True)
same("utf8mb4_bin" in (row[0] for row in shell.collations()), True)
same(failures, [])
