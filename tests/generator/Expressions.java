import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Random expressions over the variables that {@link Programs} declares in every method. */
class Expressions {
    private static final Pattern HOLE = Pattern.compile("#(\\w+)");

    final Random random;
    /** The counters of the enclosing loops. */
    final List<String> counters = new ArrayList<>();
    /** How many helper methods may be called here. */
    int helpers;
    /** In percent, how often an expression is one that may throw. */
    int daring;

    Expressions(long seed) {
        random = new Random(seed * 0x9E3779B97F4A7C15L);
    }

    /** One of the forms that {@code ;;} separates. */
    String pick(String forms) {
        String[] all = forms.split(";;");
        return all[random.nextInt(all.length)].strip();
    }

    /** Picks a form, and replaces each {@code #kind} in it with something of that kind. */
    String fill(String forms, int depth) {
        return HOLE.matcher(pick(forms)).replaceAll(hole -> Matcher.quoteReplacement(make(hole.group(1), depth - 1)));
    }

    String make(String kind, int depth) {
        boolean leaf = depth <= 0 || random.nextInt(5) == 0;
        boolean dares = random.nextInt(100) < daring;
        return fill(switch (kind) {
            case "int" -> leaf ? "i0 ;; i1 ;; i2 ;; n ;; #counter ;; #counter ;; #small ;; #edge ;; p.x ;; q.x ;; si ;; p.b ;; ia.length"
                    : dares ? "(#int / #int) ;; (#int % #int) ;; Math.addExact(#int, #int) ;; ((Point) #object).x ;; q.next.x"
                            + ";; ((Integer) #object).intValue() ;; s.charAt(#index) ;; Objects.checkIndex(#index, #small)"
                    : """
                    (#int #op #int) ;; (#int #op #int) ;; (#int #op #small) ;; (#int #shift #int) ;; (#int #shift #small) ;; (- #int) ;; (~#int)
                    ;; (#int / #divisor) ;; (#int % #divisor) ;; (#int / (#int | 1)) ;; (#bool ? #int : #int) ;; ((int) #long) ;; ((int) #double)
                    ;; ((int) #float) ;; ((byte) #int) ;; ((char) #int) ;; ((short) #int) ;; ia[#index] ;; ib[#index] ;; ba[#index] ;; ca[#index]
                    ;; ha[#index] ;; grid[#int & 3][#index] ;; Math.min(#int, #int) ;; Math.max(#int, #int) ;; Math.abs(#int) ;; #point.x
                    ;; Integer.#bits(#int) ;; Long.bitCount(#long) ;; Long.numberOfTrailingZeros(#long) ;; Integer.rotateLeft(#int, #int)
                    ;; Integer.compare(#int, #int) ;; Long.compare(#long, #long) ;; Double.compare(#double, #double) ;; #point.area(#int)
                    ;; shapes[#int & #mask].area(#int) ;; Integer.valueOf(#int).hashCode() ;; #string.length() ;; #string.hashCode()
                    ;; #string.indexOf(#int & 127) ;; #string.compareTo(#string) ;; Float.floatToIntBits(#float) ;; (i1 += #int) ;; (i2++)
                    ;; #call ;; #call ;; new int[] {#int, #int}[#int & 1] ;; Arrays.mismatch(ia, ib) ;; Math.floorMod(#int, #divisor)
                    ;; adder(#int).applyAsInt(#int) ;; Integer.compareUnsigned(#int, #int) ;; (vi = #int)""";
            case "long" -> leaf ? "l0 ;; l1 ;; p.y ;; sl ;; #wideEdge ;; ((long) #counter)"
                    : dares ? "(#long / #long) ;; (#long % #long) ;; Math.multiplyExact(#long, #long)"
                    : """
                    (#long #op #long) ;; (#long #op #int) ;; (#long #shift #int) ;; (#long #shift #small) ;; (- #long) ;; (#long / #divisor)
                    ;; (#long % #divisor) ;; (#long / (#wideEdge | 1)) ;; ((long) #int) ;; (#int & 0xFFFFFFFFL) ;; ((long) #double) ;; ((long) #float)
                    ;; la[#index] ;; (#bool ? #long : #long) ;; Math.max(#long, #long) ;; Math.abs(#long) ;; Math.multiplyHigh(#long, #long)
                    ;; Long.reverseBytes(#long) ;; Long.rotateRight(#long, #int) ;; Double.doubleToLongBits(#double) ;; Math.round(#double)
                    ;; Long.valueOf(#long).longValue()""";
            case "double" -> leaf ? "d0 ;; p.z ;; 0.0 ;; (-0.0) ;; 1.0 ;; 0.1 ;; 2.0 ;; 3e9 ;; 1e300 ;; Double.NaN ;; Double.NEGATIVE_INFINITY" : """
                    (#double #real #double) ;; (#double #real #double) ;; (#double % #double) ;; (- #double) ;; ((double) #int) ;; ((double) #long)
                    ;; ((double) #float) ;; da[#index] ;; (#bool ? #double : #double) ;; Math.#rounding(#double) ;; Math.min(#double, #double)
                    ;; Math.max(#double, #double)""";
            case "float" -> leaf ? "f0 ;; 0f ;; (-0f) ;; 1f ;; 0.3f ;; 1e19f ;; Float.NaN" : """
                    (#float #real #float) ;; (- #float) ;; ((float) #int) ;; ((float) #long) ;; ((float) #double) ;; fa[#index]
                    ;; Math.abs(#float) ;; Math.min(#float, #float)""";
            case "bool" -> """
                    (#int #compare #int) ;; (#int #compare #small) ;; (#long #compare #long) ;; (#double #compare #double) ;; (#float #compare #float)
                    ;; (n > #late) ;; (n == #late) ;; (n < #late) ;; ((n & 63) == 5) ;; (#point == #point) ;; (o == null) ;; (o instanceof #class)"""
                    + (leaf ? "" : ";; (#bool && #bool) ;; (#bool || #bool) ;; (#bool ^ #bool) ;; (!#bool) ;; #string.equals(#string)");
            case "point" -> leaf ? "p ;; q ;; shared" : "new Point(#int) ;; new Point(#int) ;; new Corner(#int) ;; (#bool ? #point : #point) ;; #point.moved(#int)";
            case "object" -> "o ;; o ;; ((Object) #point) ;; ((Object) #string) ;; ((Object) Integer.valueOf(#int)) ;; oa[#int & 3] ;; ((Object) null)";
            case "string" -> leaf ? "s ;; \"\" ;; \"plain text, long enough for a vector\" ;; \"\\u0416uk\""
                    : "(\"\" + #int) ;; (\"a\" + (char) #int + #long) ;; new StringBuilder().append(#int).append((char) (#int & 511)).toString()";
            case "index" -> dares ? "#counter ;; (#counter + #small) ;; (#counter - #small) ;; (#int & 127) ;; (#int % 70) ;; (n / 5)"
                    : counters.isEmpty() || random.nextInt(3) == 0 ? "(#int & 63) ;; (#small & 63)" : "#counter ;; #counter ;; (#counter + 1) ;; (63 - #counter)";
            case "call" -> helpers == 0 ? "#small" : "helper" + random.nextInt(helpers) + "(n, #int, #long, #double, #point, #object)";
            case "counter" -> counters.isEmpty() ? "i0" : counters.get(random.nextInt(counters.size()));
            case "small" -> "0 ;; 1 ;; 1 ;; 2 ;; 3 ;; 4 ;; 7 ;; 8 ;; 16 ;; 31 ;; 32 ;; 33 ;; 63 ;; (-1) ;; (-2)";
            case "edge" -> "Integer.MIN_VALUE ;; Integer.MAX_VALUE ;; 255 ;; 65535 ;; (-128) ;; 0x40000000 ;; (" + random.nextInt() + ")";
            case "wideEdge" -> "0L ;; 1L ;; (-1L) ;; Long.MIN_VALUE ;; Long.MAX_VALUE ;; 0x80000000L ;; 0xFFFFFFFFL ;; (" + random.nextLong() + "L)";
            case "divisor" -> "1 ;; (-1) ;; 2 ;; 3 ;; (-4) ;; 7 ;; 10 ;; 64 ;; (-1000) ;; Integer.MIN_VALUE ;; Integer.MAX_VALUE ;; (" + (random.nextInt() | 1) + ")";
            case "late" -> Integer.toString(Programs.CALLS / 2 + random.nextInt(Programs.CALLS / 2));
            case "mask" -> "0 ;; 1 ;; 3 ;; (n / 200)";
            case "op" -> "+ ;; + ;; - ;; * ;; & ;; | ;; ^";
            case "shift" -> "<< ;; >> ;; >>>";
            case "real" -> "+ ;; - ;; * ;; /";
            case "compare" -> "< ;; <= ;; == ;; != ;; > ;; >=";
            case "bits" -> "bitCount ;; numberOfLeadingZeros ;; numberOfTrailingZeros ;; reverseBytes ;; signum ;; highestOneBit";
            case "rounding" -> "abs ;; sqrt ;; floor ;; ceil ;; rint";
            case "class" -> "Point ;; Corner ;; Shape ;; Number ;; Comparable ;; Object[] ;; int[]";
            default -> throw new IllegalArgumentException(kind);
        }, depth);
    }
}
