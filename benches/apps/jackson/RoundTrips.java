import com.fasterxml.jackson.annotation.JsonSubTypes;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.MapperFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.io.IOException;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import harness.Checksum;
import harness.Rng;

public final class RoundTrips {
    public enum Status { PLANNED, UNDER_WAY, ARRIVED }

    @JsonTypeInfo(use = JsonTypeInfo.Id.NAME, property = "type")
    @JsonSubTypes({@JsonSubTypes.Type(Fix.class), @JsonSubTypes.Type(Charge.class), @JsonSubTypes.Type(Remark.class)})
    public interface Event {}

    public record Fix(long time, double latitude, double longitude) implements Event {}

    public record Charge(String port, BigDecimal amount, boolean paid) implements Event {}

    public record Remark(String text, List<String> tags) implements Event {}

    public static final class Voyage {
        public Status status;
        public List<Event> events = new ArrayList<>();
        public Map<String, Integer> cargo = new LinkedHashMap<>();
        private String vessel;

        public String getVessel() {
            return vessel;
        }

        public void setVessel(String vessel) {
            this.vessel = vessel;
        }
    }

    private static Event event(Rng rng) {
        return switch (rng.nextInt(3)) {
            case 0 -> new Fix(rng.nextLong() >>> 20, rng.nextInt(90_000) / 1000.0, rng.nextInt(180_000) / -1000.0);
            case 1 -> new Charge(rng.word(), BigDecimal.valueOf(rng.nextInt(1_000_000), 2), rng.nextInt(2) == 0);
            default -> new Remark("\"" + String.join(" ", rng.words(6)) + "\"\n\u00b0", List.of(rng.words(3)));
        };
    }

    private static Voyage voyage(Rng rng) {
        Voyage voyage = new Voyage();
        voyage.setVessel(rng.word());
        voyage.status = Status.values()[rng.nextInt(3)];
        for (int i = 0; i < 30; i++) {
            voyage.events.add(event(rng));
        }
        for (String goods : rng.words(8)) {
            voyage.cargo.put(goods, rng.nextInt(10_000));
        }
        return voyage;
    }

    public static void main(String[] args) throws IOException {
        // Reflection lists members in no fixed order.
        ObjectMapper mapper = JsonMapper.builder().enable(MapperFeature.SORT_PROPERTIES_ALPHABETICALLY).build();
        Rng rng = new Rng(5);
        Checksum checksum = new Checksum();
        long tokens = 0;
        for (int i = Integer.parseInt(args[0]); i > 0; i--) {
            byte[] json = mapper.writeValueAsBytes(voyage(rng));
            if (!Arrays.equals(json, mapper.writeValueAsBytes(mapper.readValue(json, Voyage.class)))) {
                throw new IllegalStateException("a round trip changed the document");
            }
            JsonNode tree = mapper.readTree(json);
            String pretty = mapper.writerWithDefaultPrettyPrinter().writeValueAsString(tree);
            try (JsonParser parser = mapper.createParser(pretty)) {
                while (parser.nextToken() != null) {
                    tokens++;
                }
            }
            checksum.add(pretty).add(mapper.readValue(pretty, Map.class).size());
        }
        System.out.println(tokens + " tokens " + checksum);
    }
}
