import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.Map;
import harness.Checksum;
import harness.Rng;

public final class Shop {
    private static final int CUSTOMERS = 1000;
    private static final int PRODUCTS = 500;
    private static final String[] SCHEMA = {
        "CREATE TABLE customer (id INT PRIMARY KEY, name VARCHAR(20), region INT, owed DECIMAL(12, 2))",
        "CREATE TABLE product (id INT PRIMARY KEY, name VARCHAR(20), price DECIMAL(8, 2), stock INT)",
        "CREATE TABLE purchase (id INT PRIMARY KEY, customer INT REFERENCES customer)",
        "CREATE TABLE line (purchase INT REFERENCES purchase, position INT, product INT REFERENCES product,"
                + " quantity INT, PRIMARY KEY (purchase, position))",
    };
    private static final String[] REPORTS = {
        """
        SELECT c.region, COUNT(DISTINCT o.id), SUM(l.quantity * p.price) FROM purchase o
        JOIN customer c ON c.id = o.customer JOIN line l ON l.purchase = o.id JOIN product p ON p.id = l.product
        WHERE o.id > ? GROUP BY c.region ORDER BY c.region""",
        """
        SELECT p.name, SUM(l.quantity) AS sold FROM line l JOIN product p ON p.id = l.product
        WHERE l.purchase > ? AND p.name LIKE '%a%' GROUP BY p.id, p.name ORDER BY sold DESC, p.id LIMIT 20""",
        """
        SELECT c.name, c.owed, RANK() OVER (PARTITION BY c.region ORDER BY c.owed DESC) FROM customer c
        WHERE EXISTS (SELECT 1 FROM purchase o WHERE o.customer = c.id AND o.id > ?) ORDER BY c.id""",
    };

    private final Connection connection;
    private final Map<String, PreparedStatement> statements = new HashMap<>();
    private final Rng rng = new Rng(2);
    private final Checksum checksum = new Checksum();
    private long rows;

    private Shop(Connection connection) {
        this.connection = connection;
    }

    private void execute(String sql, Object... parameters) throws SQLException {
        PreparedStatement statement = statements.get(sql);
        if (statement == null) {
            statement = connection.prepareStatement(sql);
            statements.put(sql, statement);
        }
        for (int i = 0; i < parameters.length; i++) {
            statement.setObject(i + 1, parameters[i]);
        }
        if (!statement.execute()) {
            checksum.add(statement.getUpdateCount());
            return;
        }
        try (ResultSet result = statement.getResultSet()) {
            int columns = result.getMetaData().getColumnCount();
            for (; result.next(); rows++) {
                for (int column = 1; column <= columns; column++) {
                    checksum.add(result.getString(column));
                }
            }
        }
    }

    private void open() throws SQLException {
        for (String table : SCHEMA) {
            execute(table);
        }
        connection.setAutoCommit(false);
        for (int id = 0; id < CUSTOMERS; id++) {
            execute("INSERT INTO customer VALUES (?, ?, ?, 0)", id, rng.word(), rng.nextInt(12));
        }
        for (int id = 0; id < PRODUCTS; id++) {
            execute("INSERT INTO product VALUES (?, ?, CAST(? AS INT) * 0.05, 1000)", id, rng.word(), rng.nextInt(2000));
        }
        connection.commit();
    }

    private void sell(int purchase) throws SQLException {
        int customer = rng.nextInt(CUSTOMERS);
        execute("INSERT INTO purchase VALUES (?, ?)", purchase, customer);
        for (int position = rng.nextInt(5); position >= 0; position--) {
            int product = rng.nextSkewed(PRODUCTS);
            int quantity = 1 + rng.nextInt(9);
            execute("INSERT INTO line VALUES (?, ?, ?, ?)", purchase, position, product, quantity);
            execute("UPDATE product SET stock = stock - ? WHERE id = ?", quantity, product);
        }
        execute("""
                UPDATE customer SET owed = owed + (SELECT SUM(l.quantity * p.price)
                FROM line l JOIN product p ON p.id = l.product WHERE l.purchase = ?) WHERE id = ?""",
                purchase, customer);
        execute("SELECT name, owed FROM customer WHERE id = ?", customer);
        if (rng.nextInt(10) == 0) {
            connection.rollback();
        } else {
            connection.commit();
        }
    }

    public static void main(String[] args) throws SQLException {
        int purchases = Integer.parseInt(args[0]);
        try (Connection connection = DriverManager.getConnection("jdbc:h2:mem:shop")) {
            Shop shop = new Shop(connection);
            shop.open();
            for (int purchase = 1; purchase <= purchases; purchase++) {
                shop.sell(purchase);
                if (purchase % 500 == 0) {
                    for (String report : REPORTS) {
                        shop.execute(report, purchase - 1000);
                    }
                }
            }
            shop.execute("SELECT * FROM product ORDER BY id");
            System.out.println(shop.rows + " rows " + shop.checksum);
        }
    }
}
