import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Groups, sorts and ranks boxed numbers with the standard collections. */
public class Containers extends Benchmark {
    @Override
    long iterate(int rounds) {
        Map<Integer, List<Integer>> groups = new HashMap<>();
        for (int i = 0; i < rounds; i++) {
            groups.computeIfAbsent(next(500), key -> new ArrayList<>()).add(next(1_000_000));
        }
        TreeMap<Integer, Integer> medians = new TreeMap<>();
        groups.forEach((key, group) -> {
            group.sort(null);
            medians.merge(group.get(group.size() / 2), key, Integer::sum);
        });
        return medians.entrySet().stream().mapToLong(entry -> (long) entry.getKey() * entry.getValue()).sum();
    }

    public static void main(String[] args) throws Exception {
        new Containers().run(args, 40_000);
    }
}
