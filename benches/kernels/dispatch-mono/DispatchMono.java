import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class DispatchMono extends Kernel {
    interface Tariff {
        int price(int weight);
    }

    record ByWeight(int rate) implements Tariff {
        @Override
        public int price(int weight) {
            return weight * rate + 3;
        }
    }

    record Flat(int fee) implements Tariff {
        @Override
        public int price(int weight) {
            return fee;
        }
    }

    abstract static class Parcel {
        private int load;

        int load() {
            return load;
        }

        void setLoad(int load) {
            this.load = load & 0xFFF;
        }

        abstract int weight();
    }

    static final class Crate extends Parcel {
        @Override
        int weight() {
            return load() + 40;
        }
    }

    static final class Envelope extends Parcel {
        @Override
        int weight() {
            return load() >> 4;
        }
    }

    private static long bill(Parcel[] parcels, Tariff[] tariffs) {
        long total = 0;
        for (int i = 0; i < parcels.length; i++) {
            Parcel parcel = parcels[i];
            int price = tariffs[i].price(parcel.weight());
            parcel.setLoad(parcel.load() + price + i);
            total += price;
        }
        return total;
    }

    @Override
    protected long iterate(int size, Rng rng) {
        Parcel[] parcels = new Parcel[1024];
        Tariff[] tariffs = new Tariff[parcels.length];
        for (int i = 0; i < parcels.length; i++) {
            parcels[i] = new Crate();
            parcels[i].setLoad(rng.nextInt(4096));
            tariffs[i] = new ByWeight(1 + rng.nextInt(9));
        }
        // With these two in use, the class hierarchy alone cannot resolve the calls in bill().
        Checksum checksum = new Checksum().add(new Flat(size).price(new Envelope().weight()));
        for (int round = 0; round < size * 10; round++) {
            checksum.add(bill(parcels, tariffs));
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new DispatchMono().run(args);
    }
}
