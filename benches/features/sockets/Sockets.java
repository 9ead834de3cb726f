import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.concurrent.FutureTask;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class Sockets extends Kernel {
    private static Void serve(ServerSocketChannel listener) throws IOException {
        try (SocketChannel channel = listener.accept(); Selector selector = Selector.open()) {
            channel.setOption(StandardSocketOptions.TCP_NODELAY, true).configureBlocking(false);
            channel.register(selector, SelectionKey.OP_READ);
            ByteBuffer buffer = ByteBuffer.allocate(256);
            while (true) {
                selector.select();
                selector.selectedKeys().clear();
                if (channel.read(buffer.clear()) < 0) {
                    return null;
                }
                for (int i = 0; i < buffer.position(); i++) {
                    buffer.put(i, (byte) ~buffer.get(i));
                }
                for (buffer.flip(); buffer.hasRemaining(); ) {
                    channel.write(buffer);
                }
            }
        }
    }

    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        try (ServerSocketChannel listener = ServerSocketChannel.open().bind(new InetSocketAddress("127.0.0.1", 0))) {
            FutureTask<Void> server = new FutureTask<>(() -> serve(listener));
            new Thread(server).start();
            try (Socket socket = new Socket("127.0.0.1", listener.socket().getLocalPort())) {
                socket.setTcpNoDelay(true);
                DataInputStream in = new DataInputStream(socket.getInputStream());
                byte[] message = new byte[200];
                for (int round = 0; round < size; round++) {
                    for (int i = 0; i < 16; i++) {
                        message[rng.nextInt(200)] = (byte) rng.nextLong();
                        socket.getOutputStream().write(message);
                    }
                    for (int i = 0; i < 16; i++) {
                        in.readFully(message);
                        checksum.add(message);
                    }
                }
            }
            server.get();
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new Sockets().run(args);
    }
}
