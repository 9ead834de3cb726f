import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import harness.Rng;
import harness.Service;

public final class Window extends Service {
    record Header(String key, long value) {}

    record Message(List<Header> headers, byte[] payload) {}

    private static final String[] KEYS = {"id", "time", "sender", "topic"};

    private final ArrayDeque<Message> messages = new ArrayDeque<>();

    private static Message message(Rng rng) {
        List<Header> headers = new ArrayList<>(KEYS.length);
        for (String key : KEYS) {
            headers.add(new Header(key, rng.nextLong()));
        }
        return new Message(headers, new byte[rng.nextInt(600)]);
    }

    @Override
    protected long build(int megabytes, Rng rng) {
        for (int i = megabytes * 2100; i > 0; i--) {
            messages.add(message(rng));
        }
        return 6L * messages.size();
    }

    @Override
    protected long step(Rng rng) {
        messages.add(message(rng));
        Message oldest = messages.remove();
        return oldest.headers().get(1).value() + oldest.payload().length;
    }

    public static void main(String[] args) {
        new Window().run(args);
    }
}
