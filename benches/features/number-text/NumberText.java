import java.util.UUID;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class NumberText extends Kernel {
    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        StringBuilder row = new StringBuilder();
        for (int i = 0; i < size * 500; i++) {
            row.setLength(0);
            row.append(rng.nextInt(1_000_000)).append(',').append(rng.nextLong()).append(',')
                    .append(rng.nextInt(1_000_000) / 100.0);
            String text = row.toString();
            int first = text.indexOf(',');
            int last = text.lastIndexOf(',');
            checksum.add(Integer.parseInt(text, 0, first, 10)).add(Long.parseLong(text, first + 1, last, 10));
            checksum.add(Double.parseDouble(text.substring(last + 1)))
                    .add(Double.parseDouble(Double.toString(rng.nextDouble())));
            checksum.add(Long.parseUnsignedLong(Long.toHexString(rng.nextLong()), 16));
            checksum.add(UUID.fromString(new UUID(rng.nextLong(), i).toString()).hashCode());
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new NumberText().run(args);
    }
}
