import java.io.ByteArrayInputStream;
import java.math.BigDecimal;
import java.sql.*;
import java.util.*;

public class WithJdbc {
    static final String NAME = System.getenv("DB_NAME");

    public static void main(String[] arguments) throws Exception {
        for (String option : List.of("rewriteBatchedStatements", "useServerPrepStmts", "useCompression")) {
            String url = "jdbc:mariadb://127.0.0.1:%s/%s?allowPublicKeyRetrieval=true&%s=true"
                    .formatted(System.getenv("DB_PORT"), NAME, option);
            try (Connection db = DriverManager.getConnection(url, NAME, System.getenv("DB_PASSWORD"))) {
                Statement plain = db.createStatement();
                plain.execute("DROP TABLE IF EXISTS item, box");
                plain.execute("CREATE TABLE box (id INT AUTO_INCREMENT PRIMARY KEY, label VARCHAR(20) UNIQUE)");
                plain.execute("""
                        CREATE TABLE item (id BIGINT PRIMARY KEY, box INT NOT NULL, price DECIMAL(8, 2),
                        at DATETIME(6), data MEDIUMBLOB,
                        CONSTRAINT boxed FOREIGN KEY (box) REFERENCES box (id) ON DELETE CASCADE)""");
                useRows(db);
                useMetadata(db.getMetaData());
                same(db.isValid(10), true);
            }
        }
    }

    static void useRows(Connection db) throws SQLException {
        db.setAutoCommit(false);
        db.setTransactionIsolation(Connection.TRANSACTION_READ_COMMITTED);
        PreparedStatement box = db.prepareStatement("INSERT INTO box (label) VALUES (?)", Statement.RETURN_GENERATED_KEYS);
        box.setString(1, "Zo\u00eb");
        box.executeUpdate();
        same(column(box.getGeneratedKeys(), "insert_id"), List.of("1"));

        byte[] data = new byte[200_000];
        new Random(1).nextBytes(data);
        Timestamp at = Timestamp.valueOf("2024-02-29 01:02:03.456789");
        PreparedStatement item = db.prepareStatement("INSERT INTO item VALUES (?, 1, ?, ?, ?)");
        for (int id = 0; id < 5; id++) {
            item.setLong(1, id);
            item.setBigDecimal(2, new BigDecimal("1.25"));
            item.setTimestamp(3, at);
            item.setBinaryStream(4, new ByteArrayInputStream(data));
            item.addBatch();
        }
        same(item.executeBatch().length, 5);
        Savepoint full = db.setSavepoint();
        same(db.createStatement().executeUpdate("DELETE FROM box"), 1);
        db.rollback(full);
        db.commit();

        PreparedStatement query = db.prepareStatement("SELECT * FROM item WHERE id >= ? ORDER BY id");
        query.setFetchSize(2);
        query.setInt(1, 1);
        ResultSet rows = query.executeQuery();
        ResultSetMetaData shape = rows.getMetaData();
        same(List.of(shape.getColumnTypeName(3), shape.getPrecision(3), shape.getScale(3)), List.of("DECIMAL", 8, 2));
        same(rows.next(), true);
        same(List.of(rows.getObject("price"), rows.getObject("at")), List.of(new BigDecimal("1.25"), at));
        same(Arrays.equals(rows.getBytes("data"), data), true);
        same(column(rows, "id"), List.of("2", "3", "4"));
        db.setAutoCommit(true);
    }

    static void useMetadata(DatabaseMetaData about) throws SQLException {
        same(column(about.getCatalogs(), "TABLE_CAT").contains(NAME), true);
        same(column(about.getTables(NAME, null, "%", new String[] {"TABLE"}), "TABLE_NAME"), List.of("box", "item"));
        same(column(about.getColumns(NAME, null, "box", "%"), "COLUMN_SIZE"), List.of("10", "20"));
        same(column(about.getColumns(NAME, null, "box", "%"), "IS_AUTOINCREMENT"), List.of("YES", "NO"));
        same(column(about.getPrimaryKeys(NAME, null, "item"), "COLUMN_NAME"), List.of("id"));
        same(column(about.getIndexInfo(NAME, null, "box", true, false), "INDEX_NAME").size(), 2);
        same(column(about.getImportedKeys(NAME, null, "item"), "FK_NAME"), List.of("boxed"));
        same(column(about.getExportedKeys(NAME, null, "box"), "DELETE_RULE"), List.of("0"));
        same(column(about.getProcedures(NAME, null, "%"), "PROCEDURE_NAME"), List.of());
    }

    static List<String> column(ResultSet rows, String name) throws SQLException {
        List<String> values = new ArrayList<>();
        while (rows.next()) {
            values.add(rows.getString(name));
        }
        return values;
    }

    static void same(Object found, Object expected) {
        if (!found.equals(expected)) {
            throw new AssertionError("found " + found + ", expected " + expected);
        }
    }
}
