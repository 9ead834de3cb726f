/*
 * @test
 * @summary Ciphers, digests, checksums, encoders, searches and sorts give what the JDK's own code gives, at any length and offset.
 * @run main/othervm LibraryRoutines 700
 */
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.US_ASCII;

import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.Charset;
import java.security.MessageDigest;
import java.security.spec.AlgorithmParameterSpec;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Random;
import java.util.zip.Adler32;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;
import java.util.zip.Checksum;
import javax.crypto.Cipher;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.IvParameterSpec;
import javax.crypto.spec.SecretKeySpec;

public class LibraryRoutines {
    static final Random RANDOM = new Random(18);
    static int rounds;

    interface Case {
        Object run() throws Exception;
    }

    static void check(String name, Case subject) {
        long hash = 0;
        for (int round = 0; round < rounds; round++) {
            Object result;
            try {
                result = subject.run();
            } catch (Exception e) {
                result = e.getClass().getName();
            }
            hash = hash * 131 + Arrays.deepHashCode(new Object[] {result});
        }
        System.out.println(name + ": " + hash);
    }

    static int length() {
        return RANDOM.nextInt(new int[] {2, 20, 70, 300, 300, 1500}[RANDOM.nextInt(6)]);
    }

    static byte[] bytes(int length) {
        byte[] bytes = new byte[length];
        long bits = RANDOM.nextLong();
        for (int i = 0; i < length; i++) bytes[i] = (byte) ((bits = bits * 6364136223846793005L + 1) >>> 56);
        return bytes;
    }

    static String text(int length) {
        char[] chars = new char[length];
        for (int i = 0; i < length; i++) chars[i] = (char) ('a' + i % 7);
        if (length > 0) chars[RANDOM.nextInt(length)] = "ab\u007f\u0080\u00ff\u0100\u0161\uffff".charAt(RANDOM.nextInt(8));
        return new String(chars);
    }

    /** In pieces, in place or with the output a little before or after the input, from counters that are about to carry. */
    static Object cipher(String transformation, int keySize) throws Exception {
        String algorithm = transformation.split("[/-]")[0];
        byte[] iv = bytes(algorithm.equals("AES") ? 16 : algorithm.equals("DES") ? 8 : 12);
        Arrays.fill(iv, RANDOM.nextInt(iv.length), iv.length, (byte) -1);
        AlgorithmParameterSpec spec = transformation.contains("ECB") ? null
                : transformation.contains("GCM") ? new GCMParameterSpec(128, iv) : new IvParameterSpec(iv);
        SecretKeySpec key = new SecretKeySpec(bytes(keySize), algorithm);
        Cipher sender = Cipher.getInstance(transformation), receiver = Cipher.getInstance(transformation);
        sender.init(Cipher.ENCRYPT_MODE, key, spec);
        receiver.init(Cipher.DECRYPT_MODE, key, spec);
        int length = length(), first = RANDOM.nextInt(length + 1), second = RANDOM.nextInt(length - first + 1), to = RANDOM.nextInt(40);
        byte[] plain = bytes(length + 20), sealed = new byte[length + 120];
        int done = sender.update(plain, 3, first, sealed, to);
        done += sender.update(plain, 3 + first, second, sealed, to + done);
        done += sender.doFinal(plain, 3 + first + second, length - first - second, sealed, to + done);
        byte[] copy = sealed.clone();
        int back = Math.max(0, to + new int[] {0, 0, -1, -16, 5, 16}[RANDOM.nextInt(6)]);
        return new Object[] {copy, Arrays.copyOfRange(sealed, back, back + receiver.doFinal(sealed, to, done, sealed, back))};
    }

    static Object checksum(Checksum checksum) {
        byte[] bytes = bytes(8 * length() + 9);
        if (RANDOM.nextInt(4) == 0) Arrays.fill(bytes, (byte) -1);
        checksum.update(RANDOM.nextInt());
        checksum.update(bytes, RANDOM.nextInt(9), bytes.length - 9);
        checksum.update(DIRECT.clear().put(bytes).flip().position(RANDOM.nextInt(9)));
        checksum.update(bytes, 2, 0);
        return checksum.getValue();
    }

    static final ByteBuffer DIRECT = ByteBuffer.allocateDirect(20_000);

    /** A decoder that fails has written what came before the fault, and no more. */
    static Object base64(Base64.Encoder encoder, Base64.Decoder decoder) {
        byte[] text = encoder.encode(bytes(RANDOM.nextInt(20) == 0 ? 7000 : length())), decoded = new byte[text.length];
        if (text.length > 0 && RANDOM.nextInt(3) == 0) text[RANDOM.nextInt(text.length)] = (byte) "=*\n-+\u00e9".charAt(RANDOM.nextInt(6));
        try {
            return new Object[] {text, decoder.decode(text, decoded), decoded};
        } catch (IllegalArgumentException e) {
            return new Object[] {e.getMessage(), decoded};
        }
    }

    static Object encode(Charset charset) {
        String text = text(length());
        ByteBuffer bytes = ByteBuffer.allocate(text.length() + 2).position(RANDOM.nextInt(3));
        CharBuffer chars = CharBuffer.wrap(text.toCharArray());
        return new Object[] {text.getBytes(charset), charset.newEncoder().encode(chars, bytes, true).toString(), bytes.array(), chars.position()};
    }

    static Object strings() {
        int length = length();
        String one = text(length), other = text(RANDOM.nextBoolean() ? length : length());
        int wanted = new int[] {'a', 'g', 0xff, 0x100, 0x161, 0xffff, 0x10061, -1}[RANDOM.nextInt(8)], from = RANDOM.nextInt(length + 4) - 2;
        char[] chars = new char[length + 2];
        one.getChars(length / 3, length, chars, 2);
        return new Object[] {one.compareTo(other), one.indexOf(wanted, from), one.lastIndexOf(wanted, from), one.lastIndexOf(wanted),
            one.hashCode(), one.equals(other), chars, new String(chars), one.substring(length / 2)};
    }

    static Object sorts() {
        double[] specials = {Double.NaN, -0.0, 0.0, Double.NEGATIVE_INFINITY, Double.POSITIVE_INFINITY, -Double.MIN_VALUE};
        int length = length(), from = RANDOM.nextInt(length / 4 + 1), spread = RANDOM.nextInt(64);
        long[] longs = new long[length];
        int[] ints = new int[length];
        float[] floats = new float[length];
        double[] doubles = new double[length];
        for (int i = 0; i < length; i++) {
            ints[i] = (int) (longs[i] = RANDOM.nextLong() >> spread);
            floats[i] = (float) (doubles[i] = longs[i] % 9 == 0 ? specials[i % specials.length] : longs[i] / 7.0);
        }
        Arrays.sort(longs, from, length);
        Arrays.sort(ints, from, length);
        Arrays.sort(floats);
        Arrays.sort(doubles, 0, length - from);
        return new Object[] {longs, ints, floats, doubles};
    }

    public static void main(String[] args) {
        rounds = Integer.parseInt(args[0]);
        for (String mode : List.of("ECB/PKCS5Padding", "CBC/PKCS5Padding", "CTR/NoPadding", "GCM/NoPadding")) {
            check(mode, () -> cipher("AES/" + mode, 16 + 8 * RANDOM.nextInt(3)));
        }
        for (String mode : List.of("CBC/PKCS5Padding", "CTR/NoPadding")) check("DES " + mode, () -> cipher("DES/" + mode, 8));
        check("ChaCha20", () -> cipher("ChaCha20-Poly1305", 32));
        for (String algorithm : List.of("MD5", "SHA-1", "SHA-224", "SHA-256", "SHA-384", "SHA-512/256", "SHA3-224", "SHA3-512")) {
            check(algorithm, () -> {
                MessageDigest digest = MessageDigest.getInstance(algorithm);
                byte[] bytes = bytes(length() + 7);
                digest.update(bytes, RANDOM.nextInt(7), bytes.length - 7);
                return digest.digest(bytes);
            });
        }
        check("CRC32", () -> checksum(new CRC32()));
        check("CRC32C", () -> checksum(new CRC32C()));
        check("Adler32", () -> checksum(new Adler32()));
        check("Base64", () -> base64(Base64.getEncoder(), Base64.getDecoder()));
        check("Base64 for URLs", () -> base64(Base64.getUrlEncoder().withoutPadding(), Base64.getUrlDecoder()));
        check("Base64 for MIME", () -> base64(Base64.getMimeEncoder(), Base64.getMimeDecoder()));
        check("Latin-1", () -> encode(ISO_8859_1));
        check("ASCII", () -> encode(US_ASCII));
        check("strings", LibraryRoutines::strings);
        check("sorts", LibraryRoutines::sorts);
        check("fills", () -> {
            int length = length(), value = RANDOM.nextInt();
            Object[] arrays = {new byte[length], new char[length], new int[length], length == 1 ? null : new long[length], new double[length]};
            Arrays.fill((byte[]) arrays[0], (byte) value);
            Arrays.fill((char[]) arrays[1], (char) value);
            Arrays.fill((int[]) arrays[2], value);
            Arrays.fill((long[]) arrays[3], value * 77L << 20);
            Arrays.fill((double[]) arrays[4], -0.0 * value + value % 3);
            return arrays;
        });
        for (String name : Runtime.version().feature() < 19 ? List.<String>of() : List.of("compress", "expand")) {
            check(name, () -> List.of(Long.class.getMethod(name, long.class, long.class).invoke(null, RANDOM.nextLong(), RANDOM.nextLong() >> length()),
                    Integer.class.getMethod(name, int.class, int.class).invoke(null, RANDOM.nextInt(), RANDOM.nextInt() >> length())));
        }
        check("hashes", () -> {
            byte[] bytes = bytes(length());
            int[] ints = RANDOM.ints(length()).toArray();
            int plain = 1;
            for (byte next : bytes) plain = 31 * plain + next;
            return List.of(Arrays.hashCode(bytes) - plain, Arrays.hashCode(ints), Arrays.hashCode((char[]) null));
        });
    }
}
