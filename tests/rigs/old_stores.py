"""Puts a record into a store of any kind as an earlier release wrote it, from its backup."""

import base64
import ctypes
import gzip
import json
import sqlite3
from contextlib import closing

from rigs.product import GATE, run


def entries_of(release):
    """The items and counters of its backup."""
    lines = gzip.decompress(gzip.decompress((release / "gate.backup.gz").read_bytes()))
    return [json.loads(line) for line in lines.splitlines()[1:-1]]


def split(entries):
    items = [(e["group"], e["name"], e["value"]) for e in entries if "value" in e]
    return items, [(e["group"], e["name"], int(e["add"])) for e in entries if "add" in e]


def query_postgres(url, sql):
    """Gives the first cell, if there is one."""
    libpq = ctypes.CDLL("libpq.so.5")
    libpq.PQconnectdb.restype = libpq.PQexec.restype = ctypes.c_void_p
    libpq.PQerrorMessage.restype = libpq.PQgetvalue.restype = ctypes.c_char_p
    connection = ctypes.c_void_p(libpq.PQconnectdb(url.encode()))
    result = ctypes.c_void_p(libpq.PQexec(connection, sql.encode()))
    error = libpq.PQerrorMessage(connection)
    cell = libpq.PQgetvalue(result, 0, 0) if libpq.PQntuples(result) else None
    libpq.PQclear(result)
    libpq.PQfinish(connection)
    assert not error, error
    return cell


def fill_postgres(url, entries):
    def row(*cells):
        words = (rf"'\x{c.encode().hex()}'" if isinstance(c, str) else str(c) for c in cells)
        return f"({', '.join(words)})"

    items, counters = split(entries)
    assert run(GATE, "token", "list", "--store", url).code == 0  # makes the tables, as they were
    query_postgres(
        url,
        f"""DELETE FROM assay_items;
        INSERT INTO assay_items VALUES {", ".join(row(g, n, 1, v) for g, n, v in items)};
        INSERT INTO assay_counters VALUES {", ".join(row(*each) for each in counters)}""",
    )


def fill_sqlite(path, entries):
    items, counters = split(entries)
    assert (
        run(GATE, "token", "create", "--role", "reader", "--name", "x", "--store", path).code == 0
    )
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("DELETE FROM items")
        database.executemany("INSERT INTO items VALUES (?, ?, 1, ?)", items)
        database.executemany("INSERT INTO counters VALUES (?, ?, ?)", counters)


def dynamodb_items(release):
    """As that release's gate left them, if they were saved. Both releases encode them alike."""
    if (saved := release / "dynamodb.json.gz").exists():
        return json.loads(gzip.decompress(saved.read_bytes()))

    def key(group, name):
        return {"grp": {"S": group}, "name": {"S": name}}

    def value(text):
        packed = b"T" + text if len(text) < 1000 else b"Z" + gzip.compress(text)
        return {"ver": {"N": "1"}, "val": {"B": base64.b64encode(packed).decode()}}

    items, counters = split(entries_of(release))
    shards = {group: key(f"#counters/{group}", "0") for group, _, _ in counters}
    for group, name, amount in counters:
        shards[group][f"n:{name}"] = {"N": str(amount)}
    return [key(g, n) | value(v.encode()) for g, n, v in items] + list(shards.values())


def fill_dynamodb(moto, address, release):
    for item in dynamodb_items(release):
        moto.dynamodb("PutItem", {"TableName": address.removeprefix("dynamodb://"), "Item": item})
