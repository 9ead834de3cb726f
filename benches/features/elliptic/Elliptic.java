import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.PublicKey;
import java.security.Signature;
import java.security.spec.NamedParameterSpec;
import java.security.spec.XECPrivateKeySpec;
import java.security.spec.XECPublicKeySpec;
import javax.crypto.KeyAgreement;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class Elliptic extends Kernel {
    private final KeyPair p256 = KeyPairGenerator.getInstance("EC").generateKeyPair();
    private final KeyPair edwards = KeyPairGenerator.getInstance("Ed25519").generateKeyPair();

    private Elliptic() throws GeneralSecurityException {}

    private static int signAndVerify(String algorithm, KeyPair keys, byte[] message) throws GeneralSecurityException {
        Signature signature = Signature.getInstance(algorithm);
        signature.initSign(keys.getPrivate());
        signature.update(message);
        byte[] signed = signature.sign();
        signature.initVerify(keys.getPublic());
        signature.update(message);
        return signature.verify(signed) ? 1 : 0;
    }

    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        KeyFactory factory = KeyFactory.getInstance("X25519");
        PublicKey base = factory.generatePublic(new XECPublicKeySpec(NamedParameterSpec.X25519, BigInteger.valueOf(9)));
        for (int round = 0; round < size; round++) {
            byte[] scalar = ByteBuffer.allocate(32).putLong(rng.nextLong()).putLong(rng.nextLong()).array();
            KeyAgreement agreement = KeyAgreement.getInstance("X25519");
            agreement.init(factory.generatePrivate(new XECPrivateKeySpec(NamedParameterSpec.X25519, scalar)));
            agreement.doPhase(base, true);
            byte[] secret = agreement.generateSecret();
            checksum.add(secret).add(signAndVerify("SHA256withECDSA", p256, secret))
                    .add(signAndVerify("Ed25519", edwards, secret));
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new Elliptic().run(args);
    }
}
