/*
 * @test
 * @summary Recursion that fits HotSpot's default stack, even in its interpreter, fits in every tier.
 */

import java.util.List;
import java.util.stream.Stream;
import testlib.Report;

public class RecursionThatFits {
    static int plain(int depth) {
        return depth == 0 ? 0 : 1 + plain(depth - 1);
    }

    /** Has few locals and many temporaries, so its compiled frames are far larger than its interpreted ones. */
    static int busy(int depth) {
        if (depth < 0) {
            return List.of(new StringBuilder().append(depth).append('a').append(1L).append(2.0).append(new int[depth]),
                    new StringBuilder().append(depth).append('b').append(3L).append(4.0).append(new long[depth]),
                    new StringBuilder().append(depth).append('c').append(5L).append(6.0).append(new byte[depth]),
                    new StringBuilder().append(depth).append('d').append(7L).append(8.0).append(new char[depth])).size();
        }
        return depth == 0 ? 0 : 1 + busy(depth - 1);
    }

    static int streams(int depth) {
        return depth == 0 ? 0 : Stream.of(depth).map(n -> 1 + streams(n - 1)).findFirst().get();
    }

    public static void main(String[] args) {
        Report.outcome("plain", () -> plain(7000));
        Report.outcome("busy", () -> busy(5000));
        Report.outcome("streams", () -> streams(500));
        Report.outcome("pattern", () -> "ab".repeat(500).matches("(a|b)+"));
    }
}
