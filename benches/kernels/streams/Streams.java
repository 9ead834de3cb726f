import java.util.Comparator;
import java.util.List;
import java.util.TreeMap;
import java.util.function.IntUnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class Streams extends Kernel {
    record Item(int product, int quantity, int price) {
        long amount() {
            return (long) quantity * price;
        }
    }

    record Order(int id, String city, List<Item> items) {
        long amount() {
            return items.stream().mapToLong(Item::amount).sum();
        }
    }

    private final String[] cities = new Rng(1).words(20);

    private Order order(int id, Rng rng) {
        List<Item> items = Stream.generate(() -> new Item(rng.nextInt(300), 1 + rng.nextInt(9), rng.nextInt(5000)))
                .limit(1 + rng.nextInt(5))
                .toList();
        return new Order(id, cities[rng.nextSkewed(cities.length)], items);
    }

    private static void query(List<Order> orders, int threshold, Checksum checksum) {
        orders.stream()
                .collect(Collectors.groupingBy(Order::city, TreeMap::new, Collectors.summingLong(Order::amount)))
                .forEach((city, amount) -> checksum.add(city).add(amount));
        checksum.add(orders.stream()
                .flatMap(order -> order.items().stream())
                .filter(item -> item.price() > threshold)
                .map(Item::product)
                .distinct()
                .count());
        checksum.add(orders.stream()
                .filter(order -> order.items().stream().anyMatch(item -> item.price() < threshold / 8))
                .sorted(Comparator.comparing(Order::city).thenComparingInt(Order::id).reversed())
                .limit(20)
                .map(order -> Integer.toString(order.id()))
                .collect(Collectors.joining(",")));
        IntUnaryOperator shift = n -> n + threshold;
        checksum.add(IntStream.range(0, 5000)
                .map(shift.andThen(n -> n * n).compose(n -> n ^ 5))
                .filter(n -> n % 3 == 1)
                .asLongStream()
                .reduce(0, Checksum::mix));
    }

    @Override
    protected long iterate(int size, Rng rng) {
        Checksum checksum = new Checksum();
        for (int round = 0; round < size; round++) {
            List<Order> orders = IntStream.range(0, 500).mapToObj(id -> order(id, rng)).toList();
            query(orders, 2000 + rng.nextInt(1000), checksum);
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new Streams().run(args);
    }
}
