#!/usr/bin/env python3
"""Rewrites the answers in the .tsv files beside it from a real MySQL 8.4.

Usage: record.py PORT  (needs PyMySQL, and root without a password on 127.0.0.1)

A line `[INSERT type]`, `[CAST type]` or `[SELECT]` starts a section. Each line below it holds an
input and then MySQL's answers, between tabs. To add a case, add its input and run this.
An INSERT has three answers: in the default mode, with IGNORE, and with an empty sql_mode.
"""
import pathlib
import sys

import pymysql
from pymysql.converters import encoders

# Warnings about unusual punctuation in dates, which ReckonDB accepts in silence.
DEPRECATED_DELIMITERS = (b"4095", b"4096")

connection = pymysql.connect(
    host="127.0.0.1", port=int(sys.argv[1]), user="root", conv=encoders, use_unicode=False
)
cursor = connection.cursor()


def run(sql):
    cursor.execute(sql)
    return cursor.fetchall()


def show(cell):
    if cell is None:
        return "NULL"
    if len(cell) > 100:
        return f"{len(cell)} bytes"
    return "'" + "".join(chr(b) if 32 <= b < 127 else f"\\x{b:02x}" for b in cell) + "'"


def last_warning(with_message):
    warnings = [row for row in run("SHOW WARNINGS") if row[1] not in DEPRECATED_DELIMITERS]
    for level, code, message in warnings[-1:]:
        text = f" {message.decode(errors='replace')}" if with_message else ""
        return f" {level.decode()} {code.decode()}{text}"
    return ""


def answer(statement, read_back=None, with_message=True):
    try:
        rows = run(statement)
    except pymysql.MySQLError as error:
        return f"Error {error.args[0]} {error.args[1]}"
    warning = last_warning(with_message)
    return show((run(read_back) if read_back else rows)[0][0]) + warning


def insert(value):
    for mode, ignore in [("DEFAULT", ""), ("DEFAULT", "IGNORE"), ("''", "")]:
        run(f"SET sql_mode = {mode}")
        run("DELETE FROM t")
        is_strict = (mode, ignore) == ("DEFAULT", "")
        yield answer(f"INSERT {ignore} INTO t VALUES ({value})", "SELECT c FROM t", is_strict)


run("CREATE DATABASE recorded_types")
try:
    run("USE recorded_types")
    run("SET time_zone = '+02:00', timestamp = 1700000000, sql_notes = 1")
    for path in pathlib.Path(__file__).parent.glob("*.tsv"):
        lines = []
        for line in path.read_text().splitlines():
            value, answers = line.split("\t")[0], []
            run("SET sql_mode = DEFAULT")
            if line.startswith("["):
                kind, _, target = line[1:-1].partition(" ")
                if kind == "INSERT":
                    run("DROP TABLE IF EXISTS t")
                    run(f"CREATE TEMPORARY TABLE t (c {target})")
            elif kind == "INSERT":
                answers = insert(value)
            elif kind == "CAST":
                answers = [answer(f"SELECT CAST({value} AS {target})")]
            else:
                answers = [answer(f"SELECT {value}")]
            lines.append("\t".join([value, *answers]) + "\n")
        path.write_text("".join(lines))
finally:
    run("DROP DATABASE recorded_types")
