import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class OptionalIterators extends Kernel {
    record Address(String city, List<String> tags) {}

    record User(String name, Address address, Map<String, Integer> scores) {
        Optional<Address> home() {
            return Optional.ofNullable(address);
        }
    }

    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        List<User> users = new ArrayList<>();
        for (int i = 0; i < 500; i++) {
            List<String> tags = Arrays.asList(rng.words(rng.nextInt(4)));
            tags = i % 3 == 0 ? List.copyOf(tags) : i % 3 == 1 ? Collections.unmodifiableList(new ArrayList<>(tags))
                    : tags;
            Map<String, Integer> scores = new LinkedHashMap<>(Map.of(rng.word(), i));
            users.add(new User(rng.word(), rng.nextInt(5) == 0 ? null : new Address(rng.word(), tags), scores));
        }
        for (int round = 0; round < size * 5; round++) {
            int shortest = 4 + rng.nextInt(4);
            for (User user : users) {
                int sum = user.home().map(Address::city).filter(city -> city.length() > shortest).map(String::length)
                        .orElse(0);
                List<String> tags = user.home().map(Address::tags).orElseGet(List::of);
                for (String tag : tags) {
                    sum += tag.charAt(1);
                }
                for (Map.Entry<String, Integer> score : user.scores().entrySet()) {
                    sum += score.getValue();
                }
                checksum.add(sum).add(tags.stream().anyMatch(tag -> tag.length() == shortest) ? 1 : 0);
            }
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new OptionalIterators().run(args);
    }
}
