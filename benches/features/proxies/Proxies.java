import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class Proxies extends Kernel {
    public interface Store {
        long get(int key);

        void put(int key, long value);

        boolean has(String name);
    }

    static final class Plain implements Store {
        private final long[] values = new long[1024];

        public long get(int key) { return values[key]; }
        public void put(int key, long value) { values[key] = value; }
        public boolean has(String name) { return values[name.hashCode() & 1023] != 0; }
    }

    private final String[] words = new Rng(1).words(100);

    private static Store wrap(InvocationHandler handler) {
        return (Store) Proxy.newProxyInstance(Store.class.getClassLoader(), new Class<?>[] {Store.class}, handler);
    }

    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        for (int round = 0; round < size; round++) {
            Store plain = new Plain();
            int[] counts = new int[2];
            Store counted = wrap((proxy, method, args) -> {
                counts[0]++;
                return method.invoke(plain, args);
            });
            Store store = wrap((proxy, method, args) -> {
                if (method.getName().startsWith("put")) {
                    counts[1]++;
                }
                return method.invoke(counted, args);
            });
            for (int i = 0; i < 2000; i++) {
                store.put(rng.nextInt(1024), rng.nextLong());
                checksum.add(store.get(rng.nextInt(1024))).add(store.has(words[rng.nextInt(100)]) ? 1 : 0);
            }
            checksum.add(counts[0]).add(counts[1]);
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new Proxies().run(args);
    }
}
