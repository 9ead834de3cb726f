import java.util.ArrayList;
import java.util.List;

/** Random expressions over the variables that {@link Programs} declares in every method. */
abstract class Expressions extends Grammar {
    private static final String INT_LEAVES = """
            i0 ;; i1 ;; i2 ;; z ;; z ;; n ;; #counter ;; #counter ;; #small ;; #edge ;; p.x ;; q.x ;; si ;; p.b ;; q.h ;; ia.length""";
    private static final String INTS = """
            (#int #op #int) ;; (#int + #int) ;; (#int - #int) ;; (#int #op #small) ;; (#int #op #edge) ;; (#int + #small + #edge) ;; (#int * 31)
            ;; (#int #shift #int) ;; (#int #shift #small) ;; (- #int) ;; (~#int) ;; (#int & #mask) ;; #bounded
            ;; (#int / #divisor) ;; (#int % #divisor) ;; (#bounded / #divisor) ;; (#bounded % #divisor) ;; (#int / (#int | 1))
            ;; (#bool ? #int : #int) ;; (#bool ? 3 : 5) ;; ((int) #long) ;; ((int) #double) ;; ((int) #float)
            ;; (o == null || o.getClass().getSuperclass() == Point.class ? 4 : 6)
            ;; ((#narrow) #int) ;; ((#narrow) #bounded) ;; (#bounded & #mask) ;; #array[#index] ;; ia[#index] ;; ba[#index] ;; ca[#index] ;; ha[#index]
            ;; grid[#int & 3][#index] ;; Math.min(#int, #int) ;; Math.max(#int, #int) ;; Math.abs(#int) ;; #point.x ;; #point.b
            ;; Integer.#bits(#int) ;; Long.#bitsOfLong(#long) ;; Integer.rotateLeft(#int, #int) ;; Integer.rotateRight(#int, #int)
            ;; Integer.compare(#int, #int) ;; Long.compare(#long, #long) ;; Double.compare(#double, #double) ;; #point.area(#int)
            ;; shapes[#int & #shapes].area(#int) ;; Integer.valueOf(#int).hashCode() ;; #string.length() ;; #string.hashCode()
            ;; #string.indexOf(#int & 127) ;; #string.indexOf(#string, z) ;; #string.compareTo(#string) ;; Float.floatToIntBits(#float)
            ;; (i1 += #int) ;; (i2++) ;; #call ;; #call ;; new int[] {#int, #int}[#int & 1] ;; Arrays.mismatch(ia, ib)
            ;; Math.floorMod(#int, #divisor) ;; adder(#int).applyAsInt(#int) ;; Integer.compareUnsigned(#int, #int) ;; (vi = #int) ;; vi
            ;; sign(z) ;; size(r) ;; (r == null ? 7 : r.x) ;; (o instanceof Point ? ((Point) o).x : 9) ;; (ic == null ? 0 : ic.length)
            ;; triangle(#int & 7) ;; new Pair(#int, #long).first() ;; (z == 0 ? 11 : #int / z) ;; (o == null ? 0 : o.getClass() == Point.class ? 1 : 2)
            ;; ((int) X.get(#point)) ;; ((int) X.getAndAdd(#point, (int) #int)) ;; ((int) X.compareAndExchange(p, (int) #int, (int) #int))
            ;; ((int) ELEMENT.getVolatile(#array, (int) #index)) ;; ((int) VIEW.get(ba, #int & 31))""";
    /** These have ranges that the compiler knows. */
    private static final String BOUNDED = """
            (#int & #mask) ;; (#int >>> #wideShift) ;; (#int >> #wideShift) ;; (#int % #modulus) ;; ba[#index] ;; ca[#index] ;; ha[#index] ;; p.b
            ;; ia.length ;; ((#narrow) #int) ;; (#bounded + #small) ;; (#bounded - #bounded) ;; (#bounded + #bounded) ;; (#bounded % #modulus)""";
    private static final String THROWING_INTS = """
            (#int / z) ;; (#int % z) ;; (#int / #int) ;; r.x ;; r.x ;; r.area(z) ;; r.next.x ;; ic[#index] ;; ic[#counter] ;; ic[z] ;; ic.length
            ;; ia[z] ;; ia[#int] ;; ia[#bounded] ;; Math.addExact(#int, #int) ;; ((Point) o).x ;; ((Corner) p).depth ;; ((Shape) #object).area(1)
            ;; ((Integer) #object).intValue() ;; ((int[]) o).length ;; s.charAt(#index) ;; Objects.checkIndex(#index, #small) ;; new int[z].length
            ;; fussy(#int) ;; pa[#int & 3].x""";
    private static final String LONGS = """
            (#long #op #long) ;; (#long #op #int) ;; (#long #op #wideEdge) ;; (#long #shift #int) ;; (#long #shift #small) ;; (- #long)
            ;; (#long / #divisor) ;; (#long % #divisor) ;; (#long / (#wideEdge | 1)) ;; (#long / (#long | 1)) ;; ((long) #int) ;; (#int & 0xFFFFFFFFL)
            ;; ((long) #double) ;; ((long) #float) ;; la[#index] ;; (#bool ? #long : #long) ;; Math.max(#long, #long) ;; Math.abs(#long)
            ;; Math.multiplyHigh(#long, #long) ;; Long.reverseBytes(#long) ;; Long.rotateRight(#long, #int) ;; Double.doubleToLongBits(#double)
            ;; Math.round(#double) ;; Long.valueOf(#long).longValue() ;; ((long) Y.getAndSet(#point, (long) #long))""";
    private static final String DOUBLES = """
            (#double #real #double) ;; (#double #real #double) ;; (#double % #double) ;; (- #double) ;; ((double) #int) ;; ((double) #long)
            ;; ((double) #float) ;; da[#index] ;; (#bool ? #double : #double) ;; Math.#rounding(#double) ;; Math.min(#double, #double)
            ;; Math.max(#double, #double)""";
    private static final String FLOATS = """
            (#float #real #float) ;; (- #float) ;; ((float) #int) ;; ((float) #long) ;; ((float) #double) ;; fa[#index]
            ;; Math.abs(#float) ;; Math.min(#float, #float)""";
    private static final String TESTS = """
            (#int #compare #int) ;; (#int #compare #small) ;; (#bounded #compare #limit) ;; (#bounded #compare #bounded) ;; (#long #compare #long)
            ;; (#double #compare #double) ;; (#float #compare #float) ;; (n > #late) ;; (n == #late) ;; (n < #late) ;; ((n & 63) == 5)
            ;; ((n & 2) == 0) ;; (n % 3 == 0) ;; (z == 0) ;; (z != 0) ;; (z #compare 0) ;; (i0 #compare 0) ;; (r == null) ;; (r != null) ;; (ic != null)
            ;; (#point == #point) ;; (r == p) ;; (o == null) ;; (o instanceof #class) ;; (p instanceof Corner) ;; (#counter < ia.length)
            ;; isSmall(#int) ;; isSet(r, z) ;; za[#index] ;; Thread.holdsLock(p)""";
    private static final String COMBINED_TESTS = """
            (#bool && #bool) ;; (#bool || #bool) ;; (#bool ^ #bool) ;; (!#bool) ;; #string.equals(#string) ;; NEXT.compareAndSet(p, r, #point)""";

    /** The counters of the enclosing loops. */
    final List<String> counters = new ArrayList<>();
    /** What has been made so far and is in scope. Making it again gives the optimiser something that it has seen. */
    final List<Tree> earlier = new ArrayList<>();
    /** How many helper methods may be called here. */
    int helpers;
    /** In percent, how often an expression is one that may throw. */
    int daring;
    /** How often the present method will be called. */
    int calls;

    Expressions(long seed) {
        super(seed);
    }

    @Override
    Tree make(String kind, int depth) {
        boolean recurs = List.of("bool", "int", "index").contains(kind);
        if (recurs && chance(kind.equals("bool") ? 30 : 12)) {
            List<Tree> same = earlier.stream().filter(tree -> tree.kind.equals(kind)).toList();
            if (!same.isEmpty()) {
                return same.get(random.nextInt(same.size())).copy();
            }
        }
        Tree tree = fill(kind, pick(forms(kind, depth <= 0 || chance(20), depth > -2 && chance(daring))), depth);
        if (recurs && tree.toString().length() < 60) {
            earlier.add(tree);
        }
        return tree;
    }

    private String forms(String kind, boolean isLeaf, boolean dares) {
        return switch (kind) {
            case "int" -> dares ? THROWING_INTS : isLeaf ? INT_LEAVES : INTS;
            case "bounded" -> isLeaf ? "(i0 & #mask) ;; (i0 >>> #wideShift) ;; (i0 % #modulus) ;; ((#narrow) i0) ;; p.b" : BOUNDED;
            case "long" -> isLeaf ? "l0 ;; l1 ;; p.y ;; q.y ;; sl ;; #wideEdge ;; ((long) #counter)"
                    : dares ? "(#long / z) ;; (#long % #long) ;; r.y ;; Math.multiplyExact(#long, #long)" : LONGS;
            case "double" -> isLeaf ? "d0 ;; d0 ;; p.z ;; 0.0 ;; (-0.0) ;; 1.0 ;; 0.1 ;; 2.0 ;; 3e9 ;; 1e300 ;; Double.NaN ;; Double.NEGATIVE_INFINITY" : DOUBLES;
            case "float" -> isLeaf ? "f0 ;; f0 ;; 0f ;; (-0f) ;; 1f ;; 0.3f ;; 1e19f ;; Float.NaN" : FLOATS;
            case "bool" -> isLeaf || chance(80) ? TESTS : COMBINED_TESTS;
            case "point" -> isLeaf ? "p ;; q ;; shared"
                    : "new Point(#int) ;; new Point(#int) ;; new Corner(#int) ;; (#bool ? #point : #point) ;; #point.moved(#int) ;; (r == null ? p : r)";
            case "object" -> "o ;; o ;; ((Object) #point) ;; ((Object) r) ;; ((Object) #string) ;; ((Object) Integer.valueOf(#int)) ;; oa[#int & 3] ;; ((Object) null)";
            case "string" -> isLeaf ? "s ;; \"\" ;; \"0\" ;; \"-2147483648\" ;; \"plain text, long enough for a vector\" ;; \"\\u0416uk\""
                    : "(\"\" + #int) ;; (\"a\" + (char) #int + #long) ;; new StringBuilder().append(#int).append((char) (#int & 511)).toString()";
            case "index" -> dares ? "#counter ;; (#counter + #small) ;; (#counter - #small) ;; (#counter + z) ;; (#int & 127) ;; (#int % 70) ;; z"
                    : counters.isEmpty() || chance(30) ? "(#int & 63) ;; (#small & 63) ;; (i0 & 1) ;; 0 ;; 1 ;; ((int) (l0 << 32 | n & 63) & #mask)"
                    : "#counter ;; #counter ;; (#counter + 1) ;; (63 - #counter) ;; (#counter & 63)";
            case "array" -> "ia ;; ib";
            case "call" -> helpers == 0 ? "#small" : "helper" + random.nextInt(helpers) + "(n, #int, z, #long, #double, #point, r, #object, ic)";
            case "counter" -> counters.isEmpty() ? "i0" : counters.get(random.nextInt(counters.size()));
            case "small" -> "0 ;; 1 ;; 1 ;; 2 ;; 3 ;; 4 ;; 7 ;; 8 ;; 16 ;; 31 ;; 32 ;; 33 ;; 63 ;; (-1) ;; (-2)";
            case "limit" -> "0 ;; 1 ;; (-1) ;; 2 ;; 3 ;; (-2) ;; 7 ;; 8 ;; 15 ;; 127 ;; (-128) ;; 255 ;; 65535";
            case "edge" -> "Integer.MIN_VALUE ;; Integer.MAX_VALUE ;; 255 ;; 65535 ;; (-128) ;; 0x40000000 ;; (" + random.nextInt() + ")";
            case "wideEdge" -> "0L ;; 1L ;; (-1L) ;; Long.MIN_VALUE ;; Long.MAX_VALUE ;; 0x80000000L ;; 0xFFFFFFFFL ;; (" + random.nextLong() + "L)";
            case "divisor" -> "1 ;; (-1) ;; 2 ;; 3 ;; (-4) ;; 7 ;; 10 ;; 64 ;; (-1000) ;; Integer.MIN_VALUE ;; Integer.MAX_VALUE ;; (" + (random.nextInt() | 1) + ")";
            case "modulus" -> "2 ;; 3 ;; 4 ;; 8 ;; 256";
            case "mask" -> "1 ;; 3 ;; 7 ;; 127 ;; 255 ;; 65535 ;; Integer.MAX_VALUE ;; (-2) ;; (-256) ;; (-65536)";
            case "wideShift" -> "1 ;; 16 ;; 24 ;; 28 ;; 30 ;; 31 ;; 32";
            case "narrow" -> "byte ;; char ;; short";
            case "late" -> Integer.toString(calls * 2 / 3 + random.nextInt(calls / 3));
            case "shapes" -> "0 ;; 1 ;; 3 ;; (n > #late ? 3 : 0)";
            case "op" -> "+ ;; + ;; - ;; * ;; & ;; | ;; ^";
            case "shift" -> "<< ;; >> ;; >>>";
            case "real" -> "+ ;; - ;; * ;; /";
            case "compare" -> "< ;; <= ;; == ;; != ;; > ;; >=";
            case "bits" -> "bitCount ;; numberOfLeadingZeros ;; numberOfTrailingZeros ;; reverseBytes ;; signum ;; highestOneBit";
            case "bitsOfLong" -> "bitCount ;; numberOfLeadingZeros ;; numberOfTrailingZeros";
            case "rounding" -> "abs ;; sqrt ;; floor ;; ceil ;; rint";
            case "class" -> "Point ;; Corner ;; Shape ;; Number ;; Comparable ;; Object[] ;; Point[] ;; int[]";
            default -> throw new IllegalArgumentException(kind);
        };
    }
}
