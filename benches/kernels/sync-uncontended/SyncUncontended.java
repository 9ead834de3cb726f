import java.util.Hashtable;
import java.util.Vector;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class SyncUncontended extends Kernel {
    static final class Account {
        private long balance;

        synchronized void add(long amount) {
            balance += amount;
        }

        synchronized long balance() {
            return balance;
        }

        synchronized void transfer(Account other, long amount) {
            synchronized (other) {
                add(-amount);
                other.add(amount);
            }
        }
    }

    private final Account[] accounts = new Account[64];
    private final Hashtable<Integer, Account> byNumber = new Hashtable<>();
    private final Vector<Account> recent = new Vector<>();
    private final StringBuffer journal = new StringBuffer();

    private SyncUncontended() {
        for (int i = 0; i < accounts.length; i++) {
            accounts[i] = new Account();
            byNumber.put(i, accounts[i]);
        }
    }

    /** These locks are on an object that no other thread can see, so a VM may remove them. */
    private static int label(int from, int to) {
        return new StringBuffer().append(from).append('>').append(to).toString().hashCode();
    }

    private void batch(Rng rng, Checksum checksum) {
        journal.setLength(0);
        recent.clear();
        for (int i = 0; i < 100; i++) {
            int from = rng.nextInt(accounts.length);
            int to = rng.nextInt(accounts.length);
            Account payee = byNumber.get(to);
            accounts[from].transfer(payee, label(from, to) & 0xFF);
            recent.add(payee);
            journal.append((char) ('0' + from)).append(';');
        }
        for (int i = 0; i < recent.size(); i++) {
            checksum.add(recent.get(i).balance() + journal.charAt(2 * i));
        }
    }

    @Override
    protected long iterate(int size, Rng rng) {
        Checksum checksum = new Checksum();
        for (int round = 0; round < size * 10; round++) {
            batch(rng, checksum);
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new SyncUncontended().run(args);
    }
}
