import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class SyncContended extends Kernel {
    private static final int PAIRS = 2;

    static final class BoundedQueue {
        private final long[] slots = new long[32];
        private int head;
        private int count;

        synchronized void put(long value) throws InterruptedException {
            while (count == slots.length) {
                wait();
            }
            slots[(head + count++) % slots.length] = value;
            notifyAll();
        }

        synchronized long take() throws InterruptedException {
            while (count == 0) {
                wait();
            }
            long value = slots[head];
            head = (head + 1) % slots.length;
            count--;
            notifyAll();
            return value;
        }
    }

    /** A sum, so that the order of the threads does not matter but a lost update does. */
    static final class Tally {
        private long total;

        synchronized void add(long value) {
            total += Checksum.mix(1, value);
        }

        synchronized long total() {
            return total;
        }
    }

    static final class Worker extends Thread {
        private final BoundedQueue queue;
        private final Tally tally;
        private final boolean produces;
        private final int messages;
        private final Rng rng;

        Worker(BoundedQueue queue, Tally tally, boolean produces, int messages, long seed) {
            this.queue = queue;
            this.tally = tally;
            this.produces = produces;
            this.messages = messages;
            this.rng = new Rng(seed);
        }

        @Override
        public void run() {
            try {
                for (int i = 0; i < messages; i++) {
                    if (produces) {
                        queue.put(rng.nextLong());
                    } else {
                        tally.add(queue.take());
                    }
                }
            } catch (InterruptedException e) {
                throw new IllegalStateException(e);
            }
            for (int i = 0; i < messages * 8; i++) {
                tally.add(rng.nextLong());
            }
        }
    }

    @Override
    protected long iterate(int size, Rng rng) throws InterruptedException {
        BoundedQueue queue = new BoundedQueue();
        Tally tally = new Tally();
        Worker[] workers = new Worker[2 * PAIRS];
        for (int i = 0; i < workers.length; i++) {
            workers[i] = new Worker(queue, tally, i < PAIRS, size * 500, rng.nextLong());
            workers[i].start();
        }
        for (Worker worker : workers) {
            worker.join();
        }
        return tally.total();
    }

    public static void main(String[] args) throws Exception {
        new SyncContended().run(args);
    }
}
