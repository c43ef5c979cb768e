-- Global variables.
SET GLOBAL tidb_enable_auto_analyze = OFF;
SET GLOBAL time_zone = '+02:00';
SET GLOBAL tidb_mem_quota_query = 500000000;
SET GLOBAL net_write_timeout = 77;
SET GLOBAL sort_buffer_size = 123456;
SET time_zone = '+00:00', sql_mode = 'STRICT_ALL_TABLES', cte_max_recursion_depth = 5000;

CREATE DATABASE shop;
CREATE DATABASE `old café` CHARACTER SET latin1 COLLATE latin1_bin;
USE shop;

-- Every type, in rows and in keys.
CREATE TABLE numbers (
  id INT AUTO_INCREMENT PRIMARY KEY, flag BOOL DEFAULT TRUE, ti TINYINT, si SMALLINT UNSIGNED,
  mi MEDIUMINT, padded INT(6) ZEROFILL, bi BIGINT, ub BIGINT UNSIGNED, wide DECIMAL(65, 30),
  money DECIMAL(8, 2) DEFAULT 1.5, f FLOAT, fixed FLOAT(7, 2), d DOUBLE, one BIT(1) DEFAULT b'1', bits BIT(64),
  KEY (ti), KEY (bi DESC), UNIQUE KEY (ub), KEY (wide), KEY (money DESC), KEY (f), KEY (d), KEY (bits)
) AUTO_INCREMENT = 100 COMMENT 'It''s "numbers"';
INSERT INTO numbers VALUES
  (NULL, FALSE, -128, 65535, -8388608, 42, -9223372036854775808, 18446744073709551615,
   -99999999999999999999999999999999999.999999999999999999999999999999, 0.01, -1.5e38, 12345.67,
   2.2250738585072014e-308, 0, 0xFF005C270A0D1A80),
  (NULL, TRUE, 127, 0, 8388607, 1234567, 9223372036854775807, 0, 0, -999999.99, 0.25, -0.5, -1.7976931348623157e308, 1, 1),
  (NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);

CREATE TABLE times (
  d DATE, dt DATETIME, fine DATETIME(6) DEFAULT '2000-01-01 00:00:00.5', t TIME, tf TIME(3), y YEAR,
  ts TIMESTAMP(3) NULL DEFAULT CURRENT_TIMESTAMP(3) ON UPDATE CURRENT_TIMESTAMP(3),
  KEY (d), KEY (fine DESC), KEY (t), KEY (y), UNIQUE KEY (ts)
);
INSERT INTO times VALUES
  ('0000-00-00', '1000-01-01', '9999-12-31 23:59:59.999999', '-838:59:59', '00:00:00.001', 2155, '2038-01-19 03:14:07.999'),
  ('2024-02-29', '2024-02-29 12:34:56', '1970-01-01 00:00:00.000001', '838:59:59', '-01:02:03.456', 1901, '1970-01-01 00:00:01'),
  (NULL, NULL, NULL, NULL, NULL, NULL, NULL);

CREATE TABLE strings (
  name VARCHAR(20) COLLATE utf8mb4_bin PRIMARY KEY, c CHAR(3) COMMENT 'é', old VARCHAR(9) CHARSET latin1,
  three VARCHAR(9) CHARSET utf8mb3, plain VARCHAR(9) CHARSET ascii DEFAULT 'a''b', tt TINYTEXT, t TEXT,
  mt MEDIUMTEXT, lt LONGTEXT, b BINARY(4), vb VARBINARY(9), tb TINYBLOB, bl BLOB, mb MEDIUMBLOB,
  lb LONGBLOB, e ENUM('', 'it''s', 'é') DEFAULT 'é', s SET('a', 'b', 'c'),
  KEY prefix (t(4), c DESC), UNIQUE KEY (vb), KEY (b), KEY (bl(2)), KEY (e), KEY (s)
);
INSERT INTO strings VALUES
  ('🦀', 'é', '€ÿ', '日本', '', 'a\\b\'c"d', 'line\r\nbreak\0', REPEAT('é', 40000), 'long',
   0x00FF, 0x5C27FF, '', 0x800001, REPEAT(0xFE00, 40000), 0x0A, 'it''s', 'a,c');
INSERT INTO strings (name) VALUES ('');

CREATE TABLE collations (
  id INT PRIMARY KEY,
  a VARCHAR(9) COLLATE utf8mb4_0900_ai_ci, b VARCHAR(9) COLLATE utf8mb4_0900_as_ci, c VARCHAR(9) COLLATE utf8mb4_0900_as_cs,
  d VARCHAR(9) COLLATE utf8mb4_0900_bin, e VARCHAR(9) COLLATE utf8mb4_bin, f VARCHAR(9) COLLATE utf8mb4_general_ci,
  g VARCHAR(9) COLLATE utf8mb4_unicode_ci, h VARCHAR(9) COLLATE utf8mb4_unicode_520_ci, i VARCHAR(9) COLLATE utf8mb3_general_ci,
  j VARCHAR(9) COLLATE utf8mb3_unicode_ci, k VARCHAR(9) COLLATE utf8mb3_unicode_520_ci, l VARCHAR(9) COLLATE utf8mb3_bin,
  m VARCHAR(9) COLLATE latin1_swedish_ci, n VARCHAR(9) COLLATE latin1_bin, o VARCHAR(9) COLLATE ascii_general_ci,
  p VARCHAR(9) COLLATE ascii_bin,
  KEY (a), KEY (b), KEY (c), KEY (d), KEY (e), KEY (f), KEY (g), KEY (h), KEY (i), KEY (j), KEY (k), KEY (l), KEY (m), KEY (n), KEY (o), KEY (p)
);
INSERT INTO collations SELECT id, w, w, w, w, w, w, w, w, w, w, w, w, w, w, x, x
  FROM (VALUES ROW(1, 'Straße', 'Ab'), ROW(2, 'strasse', 'ab'), ROW(3, 'Ärger ', 'ab '), ROW(4, 'arger', 'B')) AS words (id, w, x);

CREATE TABLE documents (id BIGINT UNSIGNED PRIMARY KEY, doc JSON, kind VARCHAR(9) AS (doc ->> '$.kind'), KEY (kind));
INSERT INTO documents (id, doc) VALUES
  (1, '{"kind": "plain", "a": [1, -2, 2.5, null, true, false, {}], "é": "q\\"\\n", "big": 18446744073709551615}'),
  (2, JSON_ARRAY(1.50, DATE '2024-02-29', TIMESTAMP '2024-02-29 01:02:03.4', TIME '-12:00:01', 0xCAFE)),
  (3, 'null'), (4, NULL);
INSERT INTO documents (id, doc) SELECT 5, JSON_ARRAY(ts) FROM times WHERE y = 2155;

-- Every kind of key, column and constraint.
CREATE TABLE parent (
  id INT PRIMARY KEY, code CHAR(2) NOT NULL, boss INT, UNIQUE KEY both_keys (id, code),
  FOREIGN KEY (boss) REFERENCES parent (id) ON DELETE SET NULL
) DEFAULT CHARSET latin1;
CREATE TABLE child (
  id INT PRIMARY KEY, parent INT, code CHAR(2) CHARSET latin1, price DECIMAL(6, 2) DEFAULT (1 + 1),
  doubled DECIMAL(7, 2) AS (price * 2) STORED, label VARCHAR(20) AS (CONCAT('#', id)),
  hidden INT INVISIBLE, KEY computed ((id + parent)), KEY unseen (price) INVISIBLE, UNIQUE KEY (label) COMMENT 'virtual',
  CONSTRAINT belongs FOREIGN KEY (parent, code) REFERENCES parent (id, code) ON UPDATE CASCADE ON DELETE RESTRICT,
  CONSTRAINT priced CHECK (price BETWEEN 0 AND 100), CHECK (id > 5) NOT ENFORCED
);
INSERT INTO parent VALUES (2, 'b', NULL), (1, 'a', 2);
INSERT INTO child (id, parent, code, hidden) VALUES (1, 1, 'a', 7), (2, NULL, NULL, NULL);
CREATE TABLE `old café`.pairs (word VARCHAR(20), day DATE, n INT, PRIMARY KEY (word(5), day DESC), UNIQUE KEY (n));
INSERT INTO `old café`.pairs VALUES ('crème brûlée', '2020-01-01', 1), ('crème', '2021-01-01', NULL), ('thé', '2020-01-01', NULL);

-- Rows that are older than their table's definition.
CREATE TABLE altered (id INT PRIMARY KEY, gone INT, kept VARCHAR(5), KEY dropped (kept));
INSERT INTO altered VALUES (1, 10, 'one'), (2, 20, 'two');
ALTER TABLE altered DROP COLUMN gone;
ALTER TABLE altered ADD COLUMN added INT NOT NULL DEFAULT 7;
ALTER TABLE altered ALTER COLUMN added SET DEFAULT 8;
ALTER TABLE altered DROP INDEX dropped;
CREATE INDEX built ON altered (added, kept);
CREATE TABLE doomed (id INT PRIMARY KEY);
INSERT INTO doomed VALUES (1);

-- Regions and statistics.
CREATE TABLE orders (id INT PRIMARY KEY, customer INT, state VARCHAR(9), total DECIMAL(8, 2), day DATE, KEY by_customer (customer, state));
INSERT INTO orders WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 600)
  SELECT i, NULLIF(i % 37, 0), IF(i % 10, 'paid', CONCAT('state ', i % 7)), i * 1.25, '2025-01-01' + INTERVAL i % 90 DAY FROM n;
SPLIT TABLE orders BY (200), (400);
SPLIT TABLE orders INDEX by_customer BY (20);
ANALYZE TABLE orders WITH 3 BUCKETS, 2 TOPN;

-- Groups and watches.
CREATE RESOURCE GROUP reports RU_PER_SEC = 20000, PRIORITY = LOW, BURSTABLE, MEMORY_LIMIT = '512MB',
  QUERY_LIMIT = (PROCESSED_KEYS = 500, ACTION = KILL, WATCH = SIMILAR DURATION = '10h');
CREATE RESOURCE GROUP urgent PRIORITY = HIGH,
  QUERY_LIMIT = (EXEC_ELAPSED = '60s', CPU_TIME = '50s', RU = 100000, MEMORY = '256MB', ACTION = SWITCH_GROUP(reports), WATCH = PLAN);
ALTER RESOURCE GROUP `default` QUERY_LIMIT = (EXEC_ELAPSED = '1h', ACTION = DRYRUN);
QUERY WATCH ADD ACTION KILL SQL TEXT EXACT TO 'SELECT ''forbidden''';
QUERY WATCH ADD RESOURCE GROUP urgent ACTION KILL SQL TEXT PLAN TO 'SELECT MAX(total) FROM shop.orders';
/* error 8253 */ SELECT /*+ RESOURCE_GROUP(reports) */ SUM(total) FROM orders WHERE total > 1;

-- Accounts.
CREATE ROLE reader, writer;
GRANT SELECT ON shop.* TO reader;
GRANT INSERT, UPDATE ON shop.orders TO writer;
GRANT reader TO writer;
CREATE USER ann IDENTIFIED BY 'ann-secret' ATTRIBUTE '{"team": "sales"}' RESOURCE GROUP urgent;
GRANT writer TO ann WITH ADMIN OPTION;
SET DEFAULT ROLE writer TO ann;
CREATE USER bob@'127.0.0.0/8' IDENTIFIED WITH mysql_native_password BY 'bob-secret' COMMENT 'an old client';
GRANT PROCESS, BACKUP_ADMIN ON *.* TO bob@'127.0.0.0/8' WITH GRANT OPTION;
GRANT ALL ON `old%`.* TO bob@'127.0.0.0/8';
CREATE USER locked IDENTIFIED BY 'x' ACCOUNT LOCK;
CREATE USER expired IDENTIFIED BY 'x' PASSWORD EXPIRE;
CREATE USER secure IDENTIFIED BY 'x' REQUIRE SSL;
CREATE USER leaver IDENTIFIED BY 'x';

-- Views.
CREATE VIEW totals AS
  SELECT p.code, COUNT(c.id) AS children, SUM(c.doubled) AS total
  FROM parent p LEFT JOIN child c ON c.parent = p.id GROUP BY p.code;
CREATE SQL SECURITY INVOKER VIEW busy (name) AS
  SELECT UPPER(code) FROM totals WHERE children > 0 AND code IN (SELECT code FROM child);
CREATE ALGORITHM = MERGE VIEW cheap AS SELECT id, price FROM child WHERE price < 10 WITH CHECK OPTION;
CREATE DEFINER = bob@'127.0.0.0/8' VIEW words AS
  WITH ranked AS (SELECT word, RANK() OVER (ORDER BY day) AS place FROM `old café`.pairs)
  SELECT * FROM ranked UNION ALL SELECT 'none', 0;

-- For Top SQL.
SELECT COUNT(*) AS remembered FROM orders WHERE customer = 1;
SELECT COUNT(*) AS remembered FROM orders WHERE customer = 2;
SELECT COUNT(*) AS remembered FROM orders WHERE customer = 3;
