import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class Serialization extends Kernel {
    enum State { NEW, PAID, SENT }

    record Line(String product, int quantity, double price) implements Serializable {}

    static final class Basket implements Serializable {
        private static final long serialVersionUID = 1;

        long id;
        State state;
        ArrayList<Line> lines = new ArrayList<>();
        HashMap<String, Integer> coupons = new HashMap<>();
        int[] history = new int[16];
    }

    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        for (int round = 0; round < size * 2; round++) {
            Basket[] baskets = new Basket[20];
            for (int i = 0; i < baskets.length; i++) {
                Basket basket = baskets[i] = new Basket();
                basket.id = rng.nextLong();
                basket.state = State.values()[rng.nextInt(3)];
                basket.coupons.put(rng.word(), basket.history[i & 15] = rng.nextInt(50));
                for (int k = 0; k < 4; k++) {
                    basket.lines.add(new Line(rng.word(), rng.nextInt(9), rng.nextDouble()));
                }
            }
            ByteArrayOutputStream bytes = new ByteArrayOutputStream();
            try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
                out.writeObject(baskets);
            }
            try (ObjectInputStream in = new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray()))) {
                for (Basket basket : (Basket[]) in.readObject()) {
                    checksum.add(basket.id).add(basket.state.ordinal()).add(basket.lines.get(3).price());
                    checksum.add(basket.coupons.hashCode()).add(Arrays.hashCode(basket.history));
                }
            }
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new Serialization().run(args);
    }
}
