import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class NBody extends Kernel {
    private static final double TIME_STEP = 0.002;
    private static final double SOFTENING = 0.01;

    static final class Star {
        final double mass;
        double x, y, z;
        double vx, vy, vz;

        Star(Rng rng) {
            mass = 0.1 + rng.nextDouble();
            x = 4 * rng.nextDouble() - 2;
            y = 4 * rng.nextDouble() - 2;
            z = rng.nextDouble() - 0.5;
            vx = -0.4 * y;
            vy = 0.4 * x;
        }

        void attract(Star other) {
            double gapX = other.x - x;
            double gapY = other.y - y;
            double gapZ = other.z - z;
            double squared = gapX * gapX + gapY * gapY + gapZ * gapZ + SOFTENING;
            double pull = TIME_STEP / (squared * Math.sqrt(squared));
            kick(gapX, gapY, gapZ, pull * other.mass);
            other.kick(gapX, gapY, gapZ, -pull * mass);
        }

        void kick(double towardX, double towardY, double towardZ, double strength) {
            vx += towardX * strength;
            vy += towardY * strength;
            vz += towardZ * strength;
        }

        void drift() {
            x += vx * TIME_STEP;
            y += vy * TIME_STEP;
            z += vz * TIME_STEP;
        }
    }

    private static void step(Star[] stars) {
        for (int i = 1; i < stars.length; i++) {
            for (int j = 0; j < i; j++) {
                stars[i].attract(stars[j]);
            }
        }
        for (Star star : stars) {
            star.drift();
        }
    }

    @Override
    protected long iterate(int size, Rng rng) {
        Star[] stars = new Star[12];
        for (int i = 0; i < stars.length; i++) {
            stars[i] = new Star(rng);
        }
        for (int i = 0; i < size * 500; i++) {
            step(stars);
        }
        Checksum checksum = new Checksum();
        for (Star star : stars) {
            checksum.add(star.x).add(star.y).add(star.z);
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new NBody().run(args);
    }
}
