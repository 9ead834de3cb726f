import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class ReflectInvoke extends Kernel {
    public static final class Order {
        private long id;
        private int quantity;
        private String customer;
        private double price;

        public long getId() { return id; }
        public void setId(long id) { this.id = id; }
        public int getQuantity() { return quantity; }
        public void setQuantity(int quantity) { this.quantity = quantity; }
        public String getCustomer() { return customer; }
        public void setCustomer(String customer) { this.customer = customer; }
        public double getPrice() { return price; }
        public void setPrice(double price) { this.price = price; }
    }

    record Property(Field field, Method getter, Method setter) {}

    private final String[] words = new Rng(1).words(100);
    private final List<Property> properties = new ArrayList<>();
    private final Constructor<Order> constructor = Order.class.getConstructor();

    private ReflectInvoke() throws ReflectiveOperationException {
        for (String name : List.of("Id", "Quantity", "Customer", "Price")) {
            Field field = Order.class.getDeclaredField(name.toLowerCase(Locale.ROOT));
            field.setAccessible(true);
            Method setter = Order.class.getMethod("set" + name, field.getType());
            properties.add(new Property(field, Order.class.getMethod("get" + name), setter));
        }
    }

    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        for (int i = 0; i < size * 1000; i++) {
            Object[] row = {rng.nextLong(), rng.nextInt(500), words[rng.nextInt(100)], rng.nextDouble()};
            Order order = constructor.newInstance();
            Order copy = constructor.newInstance();
            int column = 0;
            for (Property property : properties) {
                property.setter().invoke(order, row[column++]);
                property.field().set(copy, property.field().get(order));
                checksum.add(property.getter().invoke(copy).hashCode());
            }
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new ReflectInvoke().run(args);
    }
}
