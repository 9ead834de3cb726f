import java.io.BufferedInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.Callable;
import harness.Checksum;
import harness.Rng;

/** One visitor on one HTTP/1.1 connection, kept small so that the server dominates. */
final class Client implements Callable<String> {
    private final int port;
    private final int requests;
    private final Rng rng;
    private String cookie = "";

    Client(int port, int requests, int seed) {
        this.port = port;
        this.requests = requests;
        this.rng = new Rng(seed);
    }

    @Override
    public String call() throws IOException {
        try (Socket socket = new Socket(Proxy.NO_PROXY)) {
            socket.connect(new InetSocketAddress(WebShop.ADDRESS, port));
            socket.setTcpNoDelay(true);
            InputStream in = new BufferedInputStream(socket.getInputStream());
            Checksum checksum = new Checksum();
            long bytes = 0;
            for (int i = 0; i < requests; i++) {
                socket.getOutputStream().write(request().getBytes(StandardCharsets.ISO_8859_1));
                byte[] body = response(in);
                checksum.add(body);
                bytes += body.length;
            }
            return bytes + " bytes " + checksum;
        }
    }

    private String request() {
        String headers = " HTTP/1.1\r\nHost: localhost\r\nAccept-Language: sv-FI,en;q=0.7\r\n" + cookie;
        String form = "item=" + rng.word() + "&quantity=" + rng.nextInt(9);
        return switch (rng.nextInt(4)) {
            case 0 -> "GET /terms.txt" + headers + "\r\n";
            case 1 -> "POST /basket" + headers + "Content-Type: application/x-www-form-urlencoded\r\n"
                    + "Content-Length: " + form.length() + "\r\n\r\n" + form;
            default -> "GET /search?q=" + rng.word() + "+%26+" + rng.word() + headers + "\r\n";
        };
    }

    private byte[] response(InputStream in) throws IOException {
        String status = line(in);
        if (!status.startsWith("HTTP/1.1 200")) {
            throw new IOException(status);
        }
        int length = -1;
        for (String header = line(in); !header.isEmpty(); header = line(in)) {
            String value = header.substring(header.indexOf(':') + 2);
            if (header.startsWith("Content-Length:")) {
                length = Integer.parseInt(value);
            } else if (header.startsWith("Set-Cookie:")) {
                cookie = "Cookie: " + value.substring(0, value.indexOf(';')) + "\r\n";
            }
        }
        return in.readNBytes(length);
    }

    private static String line(InputStream in) throws IOException {
        StringBuilder line = new StringBuilder();
        for (int next = in.read(); next != '\n'; next = in.read()) {
            if (next < 0) {
                throw new EOFException();
            }
            line.append((char) next);
        }
        return line.toString().strip();
    }
}
