import jdk.incubator.vector.ByteVector;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;
import jdk.incubator.vector.VectorOperators;
import jdk.incubator.vector.VectorSpecies;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class VectorSearch extends Kernel {
    private static final VectorSpecies<Float> FLOATS = FloatVector.SPECIES_PREFERRED;
    private static final int LENGTH = 768;

    private static float dot(float[] one, float[] other) {
        FloatVector sum = FloatVector.zero(FLOATS);
        for (int i = 0; i < LENGTH; i += FLOATS.length()) {
            sum = FloatVector.fromArray(FLOATS, one, i).fma(FloatVector.fromArray(FLOATS, other, i), sum);
        }
        return sum.reduceLanes(VectorOperators.ADD);
    }

    private static int norm(byte[] bytes) {
        IntVector sum = IntVector.zero(IntVector.SPECIES_256);
        for (int i = 0; i < LENGTH; i += 8) {
            var wide = ByteVector.fromArray(ByteVector.SPECIES_64, bytes, i).convertShape(VectorOperators.B2I, IntVector.SPECIES_256, 0);
            sum = sum.add(wide.mul(wide));
        }
        return sum.reduceLanes(VectorOperators.ADD);
    }

    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        float[] query = new float[LENGTH];
        float[] document = new float[LENGTH];
        byte[] quantised = new byte[LENGTH];
        for (int round = 0; round < size * 500; round++) {
            // Small whole numbers keep the sums exact, whatever the size of a vector.
            query[rng.nextInt(LENGTH)] = rng.nextInt(16);
            document[round % LENGTH] = quantised[round % LENGTH] = (byte) rng.nextLong();
            checksum.add(dot(query, document)).add(norm(quantised));
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new VectorSearch().run(args);
    }
}
