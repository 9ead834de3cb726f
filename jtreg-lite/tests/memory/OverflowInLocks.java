/*
 * @test
 * @summary A stack overflow never strikes in the middle of taking a ReentrantLock.
 * @key davit-only
 * @run main/othervm -Xss256k OverflowInLocks
 */

import java.util.concurrent.locks.ReentrantLock;

public class OverflowInLocks {
    static final ReentrantLock[] LOCKS = new ReentrantLock[200];
    static int tried;

    /** Tries one lock at each depth on the way back from an overflow. */
    static void descend() {
        try {
            descend();
        } catch (StackOverflowError expected) {
            // The deepest frames try their locks with almost no stack left.
        }
        if (tried < LOCKS.length) {
            LOCKS[tried++].lock();
        }
    }

    public static void main(String[] args) {
        new ReentrantLock().lock();
        for (int i = 0; i < LOCKS.length; i++) {
            LOCKS[i] = new ReentrantLock();
        }
        descend();
        for (ReentrantLock lock : LOCKS) {
            if (lock.isLocked() != lock.isHeldByCurrentThread()) {
                throw new AssertionError("locked, but by nobody");
            }
        }
    }
}
