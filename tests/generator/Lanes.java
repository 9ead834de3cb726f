/**
 * Statements about whole arrays: loops that may be vectorised or have a closed form, and the Vector API. In a loop's form,
 * {@code e} is the counter.
 */
class Lanes extends Statements {
    private static final String LOOPS = """
            #counted { #store } ;; #counted { #store } ;; #counted { #store #store } ;; #counted { #gather } ;; #counted { #store #gather }
            ;; #counted { #gather #gather } ;; for (int e = z & 1, @ = #int & 7; e < 56; e++) { ib[@++] = #lane; }
            ;; for (int e = 0, @ = 0; e < 31 + z; e++, @ += 2) { ba[@] = (byte) #lane; ba[@ + 1] = (byte) e; }
            ;; for (long @ = z & 1; @ < 64 + z; @++) { int e = (int) @; #store } ;; for (int e = 0; e < 63L + z + (l0 & (long) (z & 2) << 31); e++) { #store }
            ;; for (long @ = 62 + z; @ > z; @ -= 2) { l1 += ia[(int) Objects.checkIndex(@ + 1, 64L)] * @; }
            ;; for (long @ = Long.MAX_VALUE - 9 - (n & 3), @left = 7; @ < Long.MAX_VALUE - z && @left-- > 0; @ += 4) { l1 = l1 * 3 + @; }
            ;; for (int e = 0; e < 20 + z; e++) { i1 += ia[3 * e + z] - ib[60 - e * 2 - z]; }
            ;; for (int e = z; e < 60; e += 4) { if (e + z < 0 || e > 58 - z) throw FAILURE; i2 += ca[e]; }
            ;; for (int e = z - 1; e < 50; e += 2) { if ((e + i0 - (i0 & 254) & 1) != (i0 & 1)) throw FAILURE; i2 ^= ha[e]; }
            ;; #buffered { #buffer.putInt(4 * e + (z & 3), #buffer.getInt(4 * e + #near) + 1); } ;; #buffered { i1 += #buffer.getShort(2 * e + #near); }
            ;; #buffered { #buffer.put(e + #near, (byte) (ba[e] ^ n)); } ;; #buffered { i2 += ba[5]; #buffer.putLong(e * 2, l0 + e); }
            ;; #idle { #series } ;; #idle { #series #series } ;; #idle { } ;; #idle { for (int @ = 0; @ < z + 3; @++) { #series } }
            ;; { int @ = 0; while (@ < #small + z) { @ += 3; l1 -= @; } i1 += @; }""";
    private static final String COUNTED = """
            for (int e = 0; e < 64; e++) ;; for (int e = z & 3; e < 63 + z; e++) ;; for (int e = 0; e <= (n & 63); e++) ;; for (int e = 1; e < ia.length - 1; e++)
            ;; for (int e = 62 + z; e >= 0; e--) ;; for (int e = 63; e > z; e--)""";
    private static final String IDLE = """
            for (int e = z; e < n / 9; e++) ;; for (int e = 40; e >= z; e -= 3) ;; for (long e = l0; e < l0 + 17; e += 2) ;; for (int e = 0; e <= (i0 & 31); e++)
            ;; for (int e = Integer.MAX_VALUE - 20; e < Integer.MAX_VALUE - 2; e += 3) ;; for (long e = 5; e > -z * 9; e--)""";
    private static final String SERIES = """
            i1 += e; ;; l1 += e; ;; l1 += e * #edge + i0; ;; i2 -= 3 * e - z; ;; i2 = (int) e + 1; ;; l1 = i0; ;; i1++; ;; l1 += (int) e * 0x40000; ;; i2 += i1;""";
    private static final String STORES = """
            ia[e] = #lane; ;; ib[e + 1] = #lane; ;; ba[e] = (byte) #lane; ;; ca[e] = (char) #lane; ;; ha[e] = (short) #lane; ;; za[e] = #laneTest;
            ;; la[e] = #wideLane; ;; fa[e] = #realLane; ;; da[e] = da[e] #real #realLane; ;; ib[e / 2 * 2] = #lane; ;; fa[e] = (float) (da[e] * 3);""";
    private static final String GATHERS = """
            i1 += #lane; ;; i2 #op= #lane; ;; l1 += #wideLane; ;; i2 = Math.min(i2, #lane); ;; if (#laneTest) i1++; ;; f0 = Math.max(f0, #realLane);
            ;; { int x = #lane; if (x > i2) i2 = x; } ;; if (#laneTest) l1 -= #lane; ;; i1 += #lane; i2 += i1; ;; i1 += #lane; i1 *= 3; ;; i2 = #lane - i2;""";
    private static final String LANE_LEAVES = "ia[e] ;; ib[e] ;; ba[e] ;; ca[e] ;; ha[e] ;; (ba[e] & 255) ;; ia[e + 1] ;; e ;; i0 ;; #small ;; #edge";
    private static final String LANES = """
            (#lane #op #lane) ;; (#lane + #lane) ;; (#lane #shift #small) ;; (#lane #shift #small) ;; (#lane #shift i0) ;; (- #lane) ;; ((#narrow) #lane)
            ;; Math.min(#lane, #lane) ;; Math.max(#lane, #lane) ;; Math.abs(#lane) ;; (#laneTest ? #lane : #lane) ;; ((int) #wideLane) ;; ((int) #realLane) ;; ((int) (da[e] * d0))
            ;; Integer.bitCount(#lane) ;; Integer.reverseBytes(#lane) ;; Integer.rotateLeft(#lane, i0)""";
    private static final String WIDE_LANES = "((long) #lane) ;; (la[e] #op #lane) ;; (la[e] #shift #small) ;; Math.max(la[e], l0) ;; (#lane * l0) ;; Long.bitCount(la[e])";
    private static final String REAL_LANES = """
            (fa[e] #real #lane) ;; ((float) #lane) ;; Math.max(0f, fa[e] - #lane) ;; Math.min(#lane * -1f, -0f) ;; Math.min(fa[e], (float) d0)
            ;; (#laneTest ? fa[e] : 2f) ;; ((float) da[e]) ;; Math.abs(fa[e] / #lane)""";
    private static final String LANE_TESTS = "(#lane #compare #lane) ;; (#lane #compare #small) ;; (fa[e] #compare #lane) ;; (la[e] #compare l0) ;; za[e]";

    private static final String VECTOR_STATEMENTS = """
            #vector.intoArray(ib, #start); ;; i1 += #vector.reduceLanes(VectorOperators.#associative); ;; i2 += #lanes.trueCount() + #lanes.firstTrue();
            ;; { IntVector @ = #vector; #block if (#bool) @ = @.add(#vector); #block i1 += @.lane(3); }
            ;; { IntVector @ = #vector; for (int @k = 0; @k < 24 + z; @k += 8) { @ = @.mul(3).add(IntVector.fromArray(S, ic, @k)); } @.intoArray(ia, 8); }
            ;; { IntVector @ = #bool ? null : #vector; for (int @k = 0; @k < z + 1; @k++) @ = #bool ? #vector : @; i2 += @ == null ? 1 : @.lane(0); }
            ;; { IntVector @ = #vector; try { #throwing @ = @.neg(); #throwing } catch (RuntimeException @e) { @ = @.not(); } i1 += @.lane(7); }
            ;; { VectorMask<Integer> @ = #lanes; #block if (#bool) oa[2] = @; i2 += @.toLong(); }
            ;; ByteVector.fromArray(ByteVector.SPECIES_128, ba, #start).lanewise(VectorOperators.#lanewise, (byte) #int).intoArray(ba, #start);
            ;; FloatVector.fromArray(FloatVector.SPECIES_256, fa, #start).add(#vector.convert(VectorOperators.I2F, 0)).min(f0).intoArray(fa, #start);""";
    private static final String VECTOR_LEAVES = "IntVector.fromArray(S, #array, #start) ;; IntVector.broadcast(S, (int) #int) ;; STEPS";
    private static final String VECTORS = """
            #vector.lanewise(VectorOperators.#lanewise, #vector) ;; #vector.lanewise(VectorOperators.#lanewise, (int) #int, #lanes)
            ;; #vector.blend(#vector, #lanes) ;; (#bool ? #vector : #vector) ;; #vector.abs() ;; #vector.withLane(5, #int) ;; #vector.slice(3, #vector)""";

    private int names;

    Lanes(long seed) {
        super(seed);
    }

    @Override
    Tree compound(int depth) {
        boolean isLoop = loops && counters.isEmpty() && chance(30);
        if (!isLoop && !(loops && counters.isEmpty() && chance(12))) {
            return super.compound(depth);
        }
        String form = pickAny(isLoop ? LOOPS : VECTOR_STATEMENTS).replace("@", "w" + names++);
        return fill("statement", form + "\n", isLoop ? 3 + random.nextInt(2) : Math.min(depth + 1, 3));
    }

    @Override
    Tree make(String kind, int depth) {
        boolean isLeaf = depth <= 0 || chance(25);
        String forms = switch (kind) {
            case "counted" -> COUNTED;
            case "idle" -> IDLE;
            case "buffered" -> "for (int e = 0; e < 13 + z; e++) ;; for (int e = 0; e < (n & 31); e++)";
            case "buffer" -> "heapView ;; heapView ;; direct";
            case "near" -> "0 ;; 1 ;; 4 ;; z";
            case "series" -> SERIES;
            case "store" -> STORES;
            case "gather" -> GATHERS;
            case "lane" -> isLeaf ? LANE_LEAVES : LANES;
            case "wideLane" -> WIDE_LANES;
            case "realLane" -> REAL_LANES;
            case "laneTest" -> LANE_TESTS;
            case "vector" -> isLeaf ? VECTOR_LEAVES : VECTORS;
            case "lanes" -> "#vector.compare(VectorOperators.#order, #vector) ;; #vector.lt(#small).not() ;; VectorMask.fromArray(S, za, #start)";
            case "start" -> "0 ;; 3 ;; n & 31 ;; z + 1 ;; 48 - z";
            case "order" -> "EQ ;; NE ;; LT ;; LE ;; GT ;; GE";
            case "associative" -> "ADD ;; MUL ;; MIN ;; MAX ;; AND ;; OR ;; XOR";
            case "lanewise" -> "ADD ;; SUB ;; MUL ;; MIN ;; MAX ;; AND_NOT ;; XOR ;; LSHL ;; ASHR ;; LSHR ;; ROL";
            default -> null;
        };
        return forms == null ? super.make(kind, depth) : fill(kind, pickAny(forms), depth);
    }
}
