import java.io.Closeable;
import java.io.IOException;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class DeepExceptions extends Kernel {
    interface Handler {
        long handle(String request) throws IOException;
    }

    private int open;

    private Handler chain(int depth) {
        if (depth == 0) {
            return request -> Integer.parseInt(request);
        }
        Handler next = chain(depth - 1);
        if (depth == 20) {
            return request -> {
                try {
                    return next.handle(request);
                } catch (NumberFormatException e) {
                    throw new IOException(request, e);
                }
            };
        }
        if (depth % 4 == 0) {
            return request -> {
                open++;
                try (Closeable resource = () -> open--) {
                    return next.handle(request) + 1;
                }
            };
        }
        if (depth % 8 == 1) {
            return request -> {
                synchronized (this) {
                    return next.handle(request) + 2;
                }
            };
        }
        return request -> next.handle(request) ^ depth;
    }

    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        Handler handler = chain(32);
        for (int i = 0; i < size * 50; i++) {
            try {
                checksum.add(handler.handle(rng.nextInt(3) == 0 ? rng.word() : Integer.toString(rng.nextInt(9999))));
            } catch (IOException e) {
                checksum.add(e.getMessage()).add(open);
            }
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new DeepExceptions().run(args);
    }
}
