-- Global variables.
SELECT @@tidb_enable_auto_analyze, @@time_zone, @@tidb_mem_quota_query, @@net_write_timeout, @@sort_buffer_size, @@group_concat_max_len;

-- Regions, before anything has been read from them.
USE shop;
SHOW TABLE orders REGIONS;
SHOW TABLE orders INDEX by_customer REGIONS;

-- Definitions.
SHOW CREATE DATABASE `old café`;
SHOW FULL TABLES;
SHOW CREATE TABLE numbers;
SHOW CREATE TABLE times;
SHOW CREATE TABLE strings;
SHOW CREATE TABLE collations;
SHOW CREATE TABLE documents;
SHOW CREATE TABLE parent;
SHOW CREATE TABLE child;
SHOW CREATE TABLE `old café`.pairs;
SHOW CREATE TABLE altered;
SHOW CREATE TABLE orders;
SHOW CREATE TABLE recent;

-- Rows.
SELECT id, flag, ti, si, mi, padded, bi, ub, wide, money, f, fixed, d, HEX(one), HEX(bits) FROM numbers;
SELECT * FROM times;
SELECT name, c, old, three, plain, tt, HEX(t), mt = REPEAT('é', 40000), lt, HEX(b), HEX(vb), HEX(tb), HEX(bl),
  mb = REPEAT(0xFE00, 40000), HEX(lb), e, s FROM strings;
SELECT * FROM collations;
SELECT * FROM documents;
SELECT JSON_TYPE(doc -> '$[0]'), JSON_TYPE(doc -> '$[1]'), JSON_TYPE(doc -> '$[2]'), JSON_TYPE(doc -> '$[3]') FROM documents WHERE id IN (2, 5);
SELECT * FROM parent;
SELECT *, hidden FROM child;
SELECT * FROM `old café`.pairs;
SELECT * FROM altered;
SELECT * FROM recent;
SELECT COUNT(*), SUM(id), SUM(customer), COUNT(DISTINCT state), SUM(total), MAX(day) FROM orders;
SELECT id, LENGTH(body), RIGHT(body, 4), CRC32(body) FROM large;

-- Indexes. CHECK TABLE makes every entry again from its row, and compares it with the stored one.
CHECK TABLE numbers, times, strings, collations, documents, parent, child, `old café`.pairs, altered, orders, recent;
CHECKSUM TABLE numbers, times, strings, collations, documents, parent, child, `old café`.pairs, altered, orders, recent;
SELECT id, bi FROM numbers FORCE INDEX (bi) WHERE bi < 0;
SELECT id FROM numbers FORCE INDEX (ub) WHERE ub = 18446744073709551615;
SELECT id, wide FROM numbers FORCE INDEX (wide) WHERE wide <= 0 ORDER BY wide;
SELECT id, d FROM numbers FORCE INDEX (d) WHERE d > 0;
SELECT y FROM times FORCE INDEX (ts) WHERE ts = '1970-01-01 02:00:01';
SELECT name FROM strings FORCE INDEX (prefix) WHERE t LIKE 'line%';
SELECT name FROM strings FORCE INDEX (e) WHERE e = 'it''s';
SELECT id FROM collations FORCE INDEX (a) WHERE a = 'STRASSE' ORDER BY id;
SELECT id FROM collations FORCE INDEX (f) WHERE f = 'ARGER' ORDER BY id;
SELECT id FROM collations FORCE INDEX (c) WHERE c > '' ORDER BY c;
SELECT id FROM documents FORCE INDEX (kind) WHERE kind = 'plain';
SELECT id FROM child FORCE INDEX (computed) WHERE id + parent = 2;
SELECT word FROM `old café`.pairs WHERE n = 1;
SELECT id FROM altered FORCE INDEX (built) WHERE added = 7 ORDER BY id;
SELECT * FROM orders FORCE INDEX (by_customer) WHERE customer = 99;

-- Views.
SELECT * FROM totals ORDER BY code;
SELECT * FROM busy;
SELECT * FROM cheap;
SELECT * FROM words ORDER BY place, word;
SELECT * FROM notes;
SELECT table_name, view_definition, check_option, is_updatable, definer, security_type FROM information_schema.views ORDER BY 1;

-- Statistics.
SHOW STATS_META WHERE table_name IN ('orders', 'recent');
SHOW STATS_HISTOGRAMS;
SHOW STATS_BUCKETS;
SHOW STATS_TOPN;

-- Top SQL.
SELECT time, sql_digest, plan_digest, digest_text, user, schema_name, resource_group, exec_count, processed_keys, cpu_ns, duration_ns, mem_peak_bytes, ru
  FROM information_schema.top_sql_history WHERE time < '2026-01-01 14:30' AND digest_text LIKE '%remembered%';
SELECT kind, COUNT(*), SUM(cpu_ns), SUM(exec_count) FROM information_schema.top_sql_history WHERE time < '2026-01-01 14:30' GROUP BY kind ORDER BY kind;

-- Groups and watches.
SELECT name, ru_per_sec, priority, burstable, query_limit, memory_limit FROM information_schema.resource_groups ORDER BY name;
SELECT id, resource_group_name, start_time, end_time, watch, watch_text, source, action, rule FROM information_schema.runaway_watches ORDER BY id;
SELECT resource_group_name, start_time, repeats, match_type, action, sample_sql, sql_digest, plan_digest, rule FROM mysql.tidb_runaway_queries;
SELECT start_time, total_ru FROM mysql.request_unit_by_group WHERE resource_group = 'reports';
SELECT 'forbidden';
SELECT /*+ RESOURCE_GROUP(reports) */ SUM(total) FROM orders WHERE total > 2;
SELECT /*+ RESOURCE_GROUP(urgent) */ MAX(total) FROM shop.orders;

-- Constraints, defaults and counters still act.
INSERT INTO numbers (ub) VALUES (0);
INSERT INTO `old café`.pairs VALUES ('crème fraîche', '2020-01-01', 2);
INSERT INTO child (id, parent, code) VALUES (3, 9, 'z');
INSERT INTO child (id, price) VALUES (3, 101);
INSERT INTO cheap VALUES (3, 50);
DELETE FROM parent WHERE id = 1;
UPDATE parent SET code = 'c' WHERE id = 1;
DELETE FROM parent WHERE id = 2;
INSERT INTO child (id) VALUES (3);
SELECT * FROM parent;
SELECT * FROM child;
INSERT INTO recent (note) VALUES ('new');
SELECT id > 3, note FROM recent;
INSERT INTO times (y, ts) VALUES (2000, NULL);
SELECT y, fine FROM times;
CREATE TABLE fresh (id INT PRIMARY KEY);
SELECT COUNT(*) FROM fresh;

-- Accounts.
SELECT user, host, plugin, account_locked, password_expired, ssl_type FROM mysql.user ORDER BY user;
SELECT user, attribute FROM information_schema.user_attributes WHERE attribute IS NOT NULL ORDER BY user;
SHOW GRANTS FOR ann USING writer;
SHOW GRANTS FOR bob@'127.0.0.0/8';
LOG IN ann wrong;
LOG IN locked x;
LOG IN expired x;
LOG IN secure x;
LOG IN leaver x;
LOG IN ann ann-secret;
SELECT CURRENT_USER(), CURRENT_ROLE(), CURRENT_RESOURCE_GROUP(), COUNT(*) FROM shop.altered;
UPDATE shop.orders SET total = 0 WHERE id = 1;
DELETE FROM shop.orders;
LOG IN bob bob-secret;
SELECT CURRENT_USER(), COUNT(*) FROM `old café`.pairs;
LOG IN carol carol-secret;
SELECT COUNT(*) FROM shop.words;
SELECT COUNT(*) FROM `old café`.pairs;
