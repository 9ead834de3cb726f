import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.Map;
import java.util.Set;

/** Hashes fresh objects once, and then finds them again in hash tables. */
public class IdentityHashing extends Benchmark {
    @Override
    long iterate(int rounds) {
        long checksum = 0;
        for (int round = 0; round < rounds; round++) {
            Object[] keys = new Object[2000];
            Map<Object, Integer> positions = new IdentityHashMap<>();
            for (int i = 0; i < keys.length; i++) {
                positions.put(keys[i] = new Object(), i);
            }
            Set<Object> seen = new HashSet<>();
            for (int i = 0; i < keys.length; i++) {
                Object key = keys[next(keys.length)];
                checksum += seen.add(key) ? positions.get(key) : 1;
            }
        }
        return checksum;
    }

    public static void main(String[] args) throws Exception {
        new IdentityHashing().run(args, 50);
    }
}
