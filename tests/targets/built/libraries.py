"""Busy for good in CPython and the C libraries that it comes with."""

import bz2
import decimal
import hashlib
import json
import lzma
import math
import re
import sqlite3
import xml.etree.ElementTree as tree
import zlib

rows = [{"name": f"row {at}", "value": math.sin(at) * math.exp(at % 9)} for at in range(300)]
database = sqlite3.connect(":memory:")
database.execute("create table rows (name text, value real)")
print("ready", flush=True)
while True:
    text = json.dumps(rows)
    sorted(json.loads(text), key=lambda row: math.atan2(row["value"], 3))
    re.findall(r"(\d+)\.(\d*5)", text)
    zlib.decompress(zlib.compress(text.encode()))
    bz2.decompress(bz2.compress(text[:3000].encode()))
    lzma.decompress(lzma.compress(text[:3000].encode(), preset=0))
    hashlib.pbkdf2_hmac("sha256", text.encode(), b"salt", 500)
    decimal.Decimal(len(text)).ln(decimal.Context(prec=80))
    tree.fromstring("<all>" + "<row at='1'>text</row>" * 300 + "</all>")
    database.executemany("insert into rows values (:name, :value)", rows)
    database.execute("select substr(name, 1, 5), avg(value) from rows group by 1 order by 2").fetchall()
    database.execute("delete from rows")
