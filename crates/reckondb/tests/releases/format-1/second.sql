USE shop;
SET time_zone = '+00:00';

-- A commit of over 16 MiB is written as table files, and takes all before it there too. In MongoDB its values lie in pieces.
CREATE TABLE large (id INT PRIMARY KEY, body LONGBLOB);
INSERT INTO large VALUES (1, REPEAT('a', 9000000)), (2, CONCAT(REPEAT('b', 9000000), 'end'));

-- The rest is only in the journal.
SET GLOBAL group_concat_max_len = 4321;
CREATE TABLE recent (id SERIAL PRIMARY KEY, note VARCHAR(30), parent INT, FOREIGN KEY (parent) REFERENCES parent (id) ON DELETE CASCADE);
INSERT INTO recent (note, parent) VALUES ('only in the journal', 2), ('this too', NULL);
ANALYZE TABLE recent;
CREATE VIEW notes AS SELECT note FROM recent;
INSERT INTO numbers (ti) VALUES (5);
INSERT INTO altered (id, kept) VALUES (3, 'three');
UPDATE orders SET customer = 99, state = 'moved' WHERE id = 300;
DELETE FROM orders WHERE id > 590;
DROP TABLE doomed;
DROP USER leaver;
CREATE USER carol IDENTIFIED BY 'carol-secret';
GRANT SELECT ON shop.words TO carol;
CREATE RESOURCE GROUP late RU_PER_SEC = 5000;
QUERY WATCH ADD RESOURCE GROUP late ACTION COOLDOWN SQL TEXT SIMILAR TO 'SELECT 1 + 1';

-- These are still open when the server ends.
CREATE TEMPORARY TABLE scratch (id INT PRIMARY KEY);
INSERT INTO scratch VALUES (1);
BEGIN;
INSERT INTO recent (note) VALUES ('never committed');
