/*
 * @test
 * @summary Math's functions are within an ulp of StrictMath's, exact where they must be, and the same hot as cold.
 */
import java.lang.reflect.Method;
import java.util.List;
import java.util.Random;
import java.util.function.DoubleBinaryOperator;

public class MathInEveryTier {
    record Function(String name, DoubleBinaryOperator fast, DoubleBinaryOperator strict) {}

    public static void main(String[] args) throws ReflectiveOperationException {
        double[] inputs = new Random(1).doubles(300).map(x -> Math.scalb(x - 0.3, (int) (x * 1e6) % 12)).toArray();
        for (Function function : List.of(
                new Function("sin", (x, y) -> Math.sin(x), (x, y) -> StrictMath.sin(x)),
                new Function("cos", (x, y) -> Math.cos(x), (x, y) -> StrictMath.cos(x)),
                new Function("tan", (x, y) -> Math.tan(x), (x, y) -> StrictMath.tan(x)),
                new Function("exp", (x, y) -> Math.exp(x), (x, y) -> StrictMath.exp(x)),
                new Function("log", (x, y) -> Math.log(x), (x, y) -> StrictMath.log(x)),
                new Function("log10", (x, y) -> Math.log10(x), (x, y) -> StrictMath.log10(x)),
                new Function("pow", (x, y) -> Math.pow(x, y), (x, y) -> StrictMath.pow(x, y)),
                new Function("square", (x, y) -> Math.pow(x, 2), (x, y) -> StrictMath.pow(x, 2)),
                new Function("root", (x, y) -> Math.pow(x, 0.5), (x, y) -> StrictMath.pow(x, 0.5)))) {
            double[] cold = new double[inputs.length];
            for (int round = 0; round < 150; round++) {
                for (int i = 0; i < inputs.length; i++) {
                    double x = inputs[i], y = inputs[i / 2] / 64, value = function.fast.applyAsDouble(x, y);
                    if (round == 0) {
                        double strict = function.strict.applyAsDouble(x, y);
                        require(Double.compare(value, strict) == 0 || Math.abs(value - strict) <= Math.ulp(strict), function.name, x);
                        cold[i] = value;
                    }
                    require(Double.compare(value, cold[i]) == 0, function.name, x);
                }
            }
        }
        long bits = 0;
        for (double x : new Random(2).doubles(100_000, -1.01, 1.01).toArray()) {
            for (double y : new double[] {x, Math.scalb(x, (int) (x * 1e9) % 70), Math.signum(x) - x / 1e9}) {
                for (double angle : new double[] {StrictMath.asin(y), StrictMath.acos(y), StrictMath.atan(y)}) {
                    bits = bits * 31 + Double.doubleToLongBits(angle);
                }
            }
        }
        double[] sides = new double[600];
        Random random = new Random(3);
        double[] special = {0, 1, Double.MIN_VALUE, Double.MIN_NORMAL, Double.MAX_VALUE, Double.POSITIVE_INFINITY, Double.NaN};
        for (int i = 0; i < sides.length; i++) {
            double side = i / 2 < special.length ? special[i / 2] : Math.scalb(random.nextDouble(), i % 5 == 0 ? random.nextInt(2100) - 1075 : i / 8);
            sides[i] = i % 2 == 0 ? side : -side;
        }
        for (double y : sides) {
            for (double x : sides) bits = bits * 31 + Double.doubleToLongBits(StrictMath.atan2(y, x));
        }
        System.out.println("inverse functions, to the bit: " + bits);
        Method power = Math.class.getMethod("pow", double.class, double.class);
        double ten = 1;
        for (int exponent = 0; exponent <= 22; exponent++, ten *= 10) {
            require(Math.log10(ten) == exponent && (double) power.invoke(null, 10, exponent) == ten, "powers of ten", exponent);
        }
        System.out.println(Math.pow(1, Double.NaN) + " " + Math.pow(-1, Double.POSITIVE_INFINITY) + " " + Math.pow(Double.NaN, 0));
        double signalling = Double.longBitsToDouble(0x7ff0000000000001L);
        System.out.println(power.invoke(null, signalling, 0) + " " + power.invoke(null, signalling, -0.0) + " " + power.invoke(null, 1, signalling));
        System.out.println(Math.pow(-0.0, 0.5) + " " + Math.pow(Double.NEGATIVE_INFINITY, 0.5) + " " + Math.sin(-0.0) + " " + Math.log(-0.0));
    }

    static void require(boolean holds, String name, double input) {
        if (!holds) throw new AssertionError(name + " of " + input);
    }
}
