/*
 * @test
 * @summary Locks that one thread has used, and some of which it still holds, pass to others and still exclude.
 */
import java.util.ArrayList;
import java.util.List;

public class HandedOverLocks {
    static class Account {
        int balance;

        synchronized void deposit() { balance++; }
    }

    public static void main(String[] args) throws InterruptedException {
        long total = 0;
        for (int round = 0; round < 30; round++) {
            List<Account> accounts = new ArrayList<>();
            for (int i = 0; i < 2000; i++) {
                accounts.add(new Account());
                accounts.get(i).deposit();
            }
            Account held = accounts.get(accounts.size() - 1);
            Thread other = new Thread(() -> accounts.forEach(Account::deposit));
            synchronized (held) {
                synchronized (held) {
                    other.start();
                    accounts.forEach(Account::deposit);
                    while (other.getState() != Thread.State.BLOCKED) Thread.yield();
                }
                if (held.balance != 2 || !Thread.holdsLock(held)) throw new AssertionError("another thread got in");
            }
            other.join();
            if (Thread.holdsLock(held)) throw new AssertionError("still held");
            for (Account account : accounts) total += account.balance;
        }
        System.out.println(total);
    }
}
