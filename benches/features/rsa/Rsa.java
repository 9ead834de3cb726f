import java.math.BigInteger;
import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.PrivateKey;
import java.security.PublicKey;
import java.security.Signature;
import java.security.spec.RSAPrivateCrtKeySpec;
import java.security.spec.RSAPublicKeySpec;
import java.util.Random;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class Rsa extends Kernel {
    private final PrivateKey privateKey;
    private final PublicKey publicKey;

    private Rsa() throws GeneralSecurityException {
        Random random = new Random(5);
        BigInteger p = new BigInteger(1024, random).setBit(1023).setBit(1022).nextProbablePrime();
        BigInteger q = new BigInteger(1024, random).setBit(1023).setBit(1022).nextProbablePrime();
        BigInteger n = p.multiply(q);
        BigInteger e = BigInteger.valueOf(65_537);
        BigInteger p1 = p.subtract(BigInteger.ONE);
        BigInteger q1 = q.subtract(BigInteger.ONE);
        BigInteger d = e.modInverse(p1.multiply(q1));
        KeyFactory factory = KeyFactory.getInstance("RSA");
        privateKey = factory.generatePrivate(new RSAPrivateCrtKeySpec(n, e, d, p, q, d.mod(p1), d.mod(q1),
                q.modInverse(p)));
        publicKey = factory.generatePublic(new RSAPublicKeySpec(n, e));
    }

    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        Signature signature = Signature.getInstance("SHA256withRSA");
        for (int round = 0; round < size; round++) {
            byte[] token = String.join(".", rng.words(20)).getBytes(StandardCharsets.UTF_8);
            signature.initSign(privateKey);
            signature.update(token);
            byte[] signed = signature.sign();
            signature.initVerify(publicKey);
            signature.update(token);
            checksum.add(signed).add(signature.verify(signed) ? 1 : 0);
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new Rsa().run(args);
    }
}
