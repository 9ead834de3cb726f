/** Transfers between accounts under nested locks, by one thread and then by two. */
public class Locking extends Benchmark {
    static final class Account {
        long balance;

        synchronized void add(long amount) {
            balance += amount;
        }
    }

    private final Account[] accounts = new Account[16];

    private void transfer(int rounds, int stride) {
        for (int i = 0; i < rounds; i++) {
            int from = i * stride & 7;
            synchronized (accounts[from]) {
                accounts[from].add(-i);
                accounts[8 + (i >> 3 & 7)].add(i);
            }
        }
    }

    @Override
    long iterate(int rounds) throws InterruptedException {
        for (int i = 0; i < accounts.length; i++) {
            accounts[i] = new Account();
        }
        transfer(rounds, 1);
        Thread rival = new Thread(() -> transfer(rounds / 4, 3));
        rival.start();
        transfer(rounds / 4, 5);
        rival.join();
        long checksum = 0;
        for (Account account : accounts) {
            checksum = checksum * 31 + account.balance;
        }
        return checksum;
    }

    public static void main(String[] args) throws Exception {
        new Locking().run(args, 200_000);
    }
}
