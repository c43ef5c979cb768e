-- What has to survive the round trip. Each table has a row of extremes and a row of NULLs.
SET NAMES utf8mb4, time_zone = '+00:00', sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO';

CREATE TABLE numbers (
  id INT AUTO_INCREMENT PRIMARY KEY, flag BOOL DEFAULT TRUE, ti TINYINT, si SMALLINT UNSIGNED,
  mi MEDIUMINT, padded INT(6) ZEROFILL, bi BIGINT, ub BIGINT UNSIGNED, wide DECIMAL(65, 30),
  money DECIMAL(8, 2) DEFAULT 1.5, f FLOAT, d DOUBLE, one BIT(1) DEFAULT b'1', bits BIT(64)
) AUTO_INCREMENT = 100 COMMENT 'It''s "numbers"';
INSERT INTO numbers VALUES
  (0, FALSE, -128, 65535, -8388608, 42, -9223372036854775808, 18446744073709551615,
   -99999999999999999999999999999999999.999999999999999999999999999999, 0.01, -1.5e38,
   2.2250738585072014e-308, 0, 0xFF005C270A0D1A80),
  (1, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);

CREATE TABLE times (
  d DATE, dt DATETIME, fine DATETIME(6) DEFAULT '2000-01-01 00:00:00.5', t TIME, tf TIME(3), y YEAR,
  ts TIMESTAMP(3) NULL DEFAULT CURRENT_TIMESTAMP(3) ON UPDATE CURRENT_TIMESTAMP(3)
);
INSERT INTO times VALUES
  ('0000-00-00', '1000-01-01', '9999-12-31 23:59:59.999999', '-838:59:59', '00:00:00.001', 2155, '2038-01-19 03:14:07.999'),
  (NULL, NULL, NULL, NULL, NULL, NULL, NULL);

CREATE TABLE `strings and bytes` (
  `key` VARCHAR(20) COLLATE utf8mb4_bin PRIMARY KEY, c CHAR(3) COMMENT 'é; --', old VARCHAR(9) CHARSET latin1,
  three VARCHAR(9) CHARSET utf8mb3, plain VARCHAR(9) CHARSET ascii DEFAULT 'a''b', tt TINYTEXT, t TEXT,
  mt MEDIUMTEXT, lt LONGTEXT, b BINARY(4), vb VARBINARY(9), tb TINYBLOB, bl BLOB, mb MEDIUMBLOB,
  lb LONGBLOB, e ENUM('', 'it''s', 'é') DEFAULT 'é', s SET('a', 'b', 'c'), j JSON,
  KEY prefix (t(10), c DESC), UNIQUE KEY (vb)
);
INSERT INTO `strings and bytes` VALUES
  ('🦀', 'é', '€ÿ', '日本', '', 'a\\b\'c"d', 'line\r\nbreak\0\Z;', REPEAT('é', 40000), '/* no */ -- comment',
   0x00FF, 0x5C27FF, '', 0x80, REPEAT(0xFE00, 40000), 0x0A, 'it''s', 'a,c',
   '{"a": [1, 2.5, null, true], "é": "q\\"\\n", "big": 18446744073709551615}');
INSERT INTO `strings and bytes` (`key`, plain, e) VALUES ('', NULL, NULL);

CREATE TABLE parent (
  id INT PRIMARY KEY, code CHAR(2) NOT NULL, boss INT, UNIQUE KEY both_keys (id, code),
  FOREIGN KEY (boss) REFERENCES parent (id) ON DELETE SET NULL
) DEFAULT CHARSET latin1;
CREATE TABLE child (
  id INT PRIMARY KEY, parent INT, code CHAR(2) CHARSET latin1, price DECIMAL(6, 2) DEFAULT (1 + 1),
  doubled DECIMAL(7, 2) AS (price * 2) STORED, label VARCHAR(20) AS (CONCAT('#', id)),
  hidden INT INVISIBLE, KEY computed ((id + parent)), KEY unseen (price) INVISIBLE,
  CONSTRAINT belongs FOREIGN KEY (parent, code) REFERENCES parent (id, code) ON UPDATE CASCADE,
  CONSTRAINT priced CHECK (price BETWEEN 0 AND 100), CHECK (id > 5) NOT ENFORCED
);
INSERT INTO parent VALUES (2, 'b', NULL), (1, 'a', 2);
INSERT INTO child (id, parent, code, hidden) VALUES (1, 1, 'a', 7), (2, NULL, NULL, NULL);

CREATE VIEW totals AS
  SELECT p.code, COUNT(c.id) AS children, SUM(c.doubled) AS total
  FROM parent p LEFT JOIN child c ON c.parent = p.id GROUP BY p.code;
CREATE SQL SECURITY INVOKER VIEW busy (name) AS
  SELECT UPPER(code) FROM totals WHERE children > 0 AND code IN (SELECT code FROM child);
CREATE VIEW cheap AS SELECT id, price FROM child WHERE price < 10 WITH CHECK OPTION;
