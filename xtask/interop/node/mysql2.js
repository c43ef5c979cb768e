import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { Readable } from "node:stream";
import mysql from "mysql2/promise";
import { login } from "./account.js";

for (const compress of [false, true]) {
  const db = await mysql.createConnection({ ...login, compress, multipleStatements: true });
  await db.query(`DROP TABLE IF EXISTS t; CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY,
    name VARCHAR(20), doc JSON, at DATETIME(3), data BLOB, price DECIMAL(6, 2))`);
  const row = {
    name: "Zoë 🦀",
    doc: { a: [1, null] },
    at: new Date(2024, 1, 29, 1, 2, 3, 456),
    data: Buffer.from([0, 255, 39]),
    price: "12.50",
  };
  const [made] = await db.execute("INSERT INTO t VALUES (NULL, ?, ?, ?, ?, ?)", Object.values(row));
  assert.equal(made.insertId, 1);
  await db.query("INSERT INTO t SET ?", { ...row, doc: JSON.stringify(row.doc) });
  assert.deepEqual((await db.execute("SELECT * FROM t ORDER BY id LIMIT ?", [1]))[0], [
    { id: 1, ...row },
  ]);
  assert.deepEqual((await db.query("SELECT * FROM t WHERE id = 2"))[0], [{ id: 2, ...row }]);

  await db.beginTransaction();
  const [updated] = await db.query("UPDATE t SET price = IF(id = 1, 0, price)");
  assert.deepEqual([updated.affectedRows, updated.changedRows], [2, 1]);
  await db.rollback();
  await assert.rejects(db.query("INSERT INTO t (id) VALUES (1)"), { code: "ER_DUP_ENTRY" });

  const [loaded] = await db.query({
    sql: "LOAD DATA LOCAL INFILE 'names' INTO TABLE t (name)",
    infileStreamFactory: () => Readable.from([Buffer.from("a\nb"), Buffer.from("c\n")]),
  });
  assert.equal(loaded.affectedRows, 2);
  await db.query("SET @kept = 1");
  await db.changeUser({ user: login.user, password: login.password });
  await db.ping();
  assert.deepEqual((await db.query("SELECT @kept AS k, SUM(price) AS s FROM t"))[0], [
    { k: null, s: "25.00" },
  ]);
  await db.end();
}
