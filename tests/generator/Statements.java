import java.util.ArrayList;
import java.util.List;

/** Random statements. In a form, {@code @} is a new name, and {@code #block} is more statements. */
class Statements extends Expressions {
    /** {@link CompareTiers} removes three casts in a row, which stand only before a store that narrows anyway. */
    private static final String SIMPLE = """
            i0 = #int; ;; i1 += #int; ;; i1 = i1 * 31 + #int; ;; i2 #op= #int; ;; i2 += #int; ;; i0 += #small; ;; i1 += #bool ? 1 : 2;
            ;; l0 = #long; ;; l1 #op= #long; ;; d0 = #double; ;; f0 = #float; ;; #array[#index] = #int; ;; #array[#index] #op= #int;
            ;; la[#index] = #long; ;; ba[#index] = (byte) #int; ;; ca[#index] += #int; ;; ha[#index] = (short) #int; ;; za[#index] = #bool;
            ;; da[#index] = #double; ;; fa[#index] = #float; ;; grid[#int & 3][#index] = #int;
            ;; p.x = #int; ;; q.x += #int; ;; shared.x++; ;; q.y = #long; ;; p.z = #double; ;; q.b += #int; ;; q.h = (short) #int; ;; si = #int; ;; sl += #long;
            ;; q.next = #point; ;; shared.next = #point; ;; pa[#int & 3] = #point; ;; oa[#int & 3] = #object; ;; wide[#int & 255] = #point; ;; q = #point; ;; o = #object; ;; s = #string;
            ;; i1 += p.x; #point.x = #int; i2 += p.x; ;; i1 += ia[1]; ib[#index] = #int; i2 += ia[1]; ;; i1 += si; i2 += #int; i1 ^= si;
            ;; ba[2] = (byte) (char) (short) #int; i1 += ba[2]; ;; p.h = (short) (char) (short) #int; i2 += p.h; ;; q.b = (byte) (char) (short) #int;
            ;; #point.bump(#int); ;; p.bump(1); p.bump(z); ;; if (#bool) shared = q; ;; if (#bool) ib = ia; ;; if (#bool) r = #point; ;; if (#bool) q = p;
            ;; if (n > #late) ib = new int[#small & 63]; ;; ib = ia.clone(); ;; if (n > #late) return #int; ;; if (n == #late) r = null;
            ;; if ((n & 31) == 3 && #bool) throw new IllegalStateException(); ;; if (#bool) throw FAILURE;
            ;; System.arraycopy(#array, #int & 31, ib, #int & 31, #int & 31); ;; System.arraycopy(pa, z & 1, oa, 1, 2);
            ;; Arrays.fill(ba, #int & 15, 16 + (#int & 31), (byte) #int); ;; { Integer @ = (int) #int; if (#bool) @ = @ + 1; i1 += @; }
            ;; X.setRelease(#point, (int) #int); ;; ELEMENT.set(#array, (int) #index, (int) #int); ;; NEXT.setVolatile(shared, #point);
            ;; i1 += #plant.grow(#int); ;; i2 += #plant.grow(i1); #plant = evolve(#plant, n > #late); i1 ^= #plant.grow(n);
            ;; { var @ = #plant; #plant = evolve(@, n > #late && #bool); i1 += @.grow(1) + new Point(#plant.grow(2)).x; }
            ;; #plant = evolve(#plant, n > #late); if ((n < 9 || n > #late) && #plant instanceof #overrider) i1 += #plant.grow(3);
            ;; d0 = d0 #compare da[#index] ? d0 : #double; ;; { float @ = #float; f0 = f0 #compare @ ? @ : f0; } ;; { double @ = #double; d0 = d0 #compare @ ? d0 : @; }
            ;; System.arraycopy(ba, #int & 63, ba, (#int & 31) + z, #int & 15); ;; { int @ = #int; if (@ >= 0 && @ < ia.length) i1 += ia[@]; }
            ;; VIEW.set(ba, #int & 31, (int) #int); ;; i1 += p.x; X.getAndAdd(#point, 1); i2 += p.x;""";
    private static final String THROWING = """
            i1 += #int / z; ;; i1 += r.x; ;; l1 += r.y; ;; i2 += ic.length; ;; r.x = #int; ;; i2 += ic[#index]; ;; ic[#counter] = #int; ;; i1 += ia[#counter + z]; ;; i1 += ic[#counter & 7];
            ;; i2 += ((Point) o).x; ;; ((Object[]) pa)[#int & 3] = #object; ;; i1 += fussy(z);""";
    private static final String BRANCHING = """
            if (#bool) { #block } ;; if (#bool) { #block } else { #block } ;; if (#bool) { #block } else if (#bool) { #block } else { #block }
            ;; switch (#int & 7) { case 0: #block case 1: #block break; case 3: case 4: #block break; default: #block }
            ;; switch ((int) #int) { case -1: #block break; case 64: #block break; case Integer.MAX_VALUE: #block }
            ;; switch (#bounded % 9 + z) { case -2: i1++; case -1: i2--; break; case 0: #block break; case 1: i1 *= 3; case 2: #block break; case 4: i2 ^= 9; case 5: l1++; }
            ;; switch (i0 >> (n & 31)) { case -900: i1++; case -1: i2--; break; case 0: #block break; case 1: i1 *= 3; case 63: #block break; case 4000: l1++; }
            ;; switch (s) { case "seed": #block break; case "": #block }""";
    /** A test, and on its paths what may contradict or repeat it. */
    private static final String GUARDED = """
            if (z #compare 0) { #block if (#bool) { #throwing } i2 += sign(z); #block }
            ;; if (r #same null) { #block if (#bool) { #throwing } i2 += size(r); #block }
            ;; if (o instanceof #class) { if (#bool) { #throwing } i2 += o instanceof #class ? 1 : 2; #block }
            ;; { int @ = kind(ASSORTED[n > #late ? n % 7 : n & 1]); if (@ == 3) { #block } else if (@ < 1) i1 += @; else i2 ^= @; }
            ;; { int @ = kind(ASSORTED[n > #late ? n % 7 : 0]); i1 = i1 * 31 + @; }
            ;; { int @ = kind(ASSORTED[n % (n > #late ? 7 : 6)]); switch (@) { case 0: i1++; case 1: i2 += @; break; case 2: { #block } break; case 3: i1 ^= @; break; case 4: i2--; break; default: i1 -= @; } }
            ;; if (z #compare 0) { i1 += z / 2 + z % 4 + (z & 3); } else { #block } i2 += z / 2 + sign(z);""";
    private static final String CATCHING = """
            try { #throwing } catch (RuntimeException @) { i1 += 7; } ;; try { #throwing } catch (RuntimeException @) { #block } #loop
            ;; try { #block } catch (RuntimeException @) { i1 += @.getClass().getName().length(); #block }
            ;; try { #block #throwing #block } catch (NullPointerException @) { i2 ^= 5; } catch (IndexOutOfBoundsException @) { #block }
            ;; try { #block } catch (ArithmeticException | IndexOutOfBoundsException @) { l1 += n % 16 == 0 ? describe(@) : 2; }
            ;; try { #throwing } catch (RuntimeException @) { i1--; } for (int @k = 0; @k < z + 2; @k++) { #again }
            ;; try { #throwing } catch (RuntimeException @) { for (int @k = 0; @k < z; @k++) { #again } } if (#bool) { #again }
            ;; try { #block } finally { #block } ;; try { #throwing } finally { si += i1; }""";
    private static final String LOCKING = """
            synchronized (#point) { #block } ;; synchronized (p) { #block } synchronized (p) { #block }
            ;; synchronized (p) { i1++; } #throwing synchronized (p) { p.notify(); } ;; synchronized (p) { i1++; } synchronized (shared) { shared.notify(); }
            ;; { Point @ = new Point(#int); synchronized (@) { @.x++; #block if (n > #late) @.notify(); } i1 += @.x; }
            ;; { Point @ = new Point(#int); synchronized (p) { synchronized (@) { synchronized (shared) { #block } @.x += i1; } } i2 += @.x; }""";
    /** Objects that may need no allocation, on some paths or all. */
    private static final String ALLOCATING = """
            { Point @ = new Point(#int); if (#bool) @.x++; #block @.b += #int; i2 += @.x + @.y + @.b; }
            ;; { Point @ = new Point(#int); @.x += #int; #block if (#bool) shared = @; i1 += @.x; }
            ;; { Point @ = new Point(#int); @.h = (short) (char) (short) #int; if (n > #late) shared.next = @; @.x = #int; #block i1 += @.h + @.x; }
            ;; { Point @ = #bool ? new Point(#int) : #point; @.x++; #block i2 += @.x + p.x; }
            ;; { Point @ = new Point(#int), @2 = #bool ? @ : #point; i1 += @2.x; @.x = #int; i2 += @2.x; @2.x++; i1 ^= @.x; }
            ;; { int[] @ = new int[4], @2 = #bool ? @ : ia; i1 += @2[1]; @[#int & 3] = #int; i2 += @2[1]; @2[2]++; i1 ^= @[2]; }
            ;; { Point @ = new Point(#int); @.next = new Corner(#int); @.next.z = #double; #block i1 += @.next.x; d0 += @.next.z; }
            ;; { Point @ = new Point(z); for (int @k = 0; @k < 3; @k++) { @.x += #int; if (#bool) @ = @.moved(@k); } i1 += @.x; }
            ;; { Point @ = new Point(z); for (int @k = 0; @k < 3; @k++) { pa[@k] = @; @.x++; } i1 += pa[0].x; }
            ;; { Object @ = new Object(); int @k = 0; do { oa[@k] = @; } while (++@k < 2 + (n & 1)); i1 += oa[0] == oa[1] ? 1 : 2; oa[0] = oa[1] = oa[2] = s; }
            ;; { int[] @ = new int[2]; int @k = 0; do { i1 += ++@[@k & 1]; } while (++@k < 3 + (n & 1)); }
            ;; { Point @ = new Point(#int), @2 = new Point(#int); @.next = @2; @2.x = #int; @.x++; oa[0] = @; i1 += @2.x + @.next.x; }
            ;; { Point @ = new Point(#int); oa[1] = @; i1 += #string.length(); @.next = new Point(#int); }
            ;; { int[] @ = {#int, #int, 3}; @[1] += #int; #block i1 += @[0] - @[1] + @.length; }
            ;; { byte[] @ = new byte[4]; @[2] += #int; @[3] = (byte) (char) (short) #int; #block i1 += @[2] + @[3]; }
            ;; { Point @ = find(#int); if (@ != null) { @.x += #int; #block i1 += @.x + @.y; } }
            ;; { int[] @ = ordered(#int, #int); if (@ != null) { #block i1 += @[0] - 3 * @[1]; } else i2++; }
            ;; { Point @; if (#bool) { @ = new Point(#int); @.b += #int; } else @ = new Point(z); #block i1 += @.x + @.b; if (n > #late) shared = @; }
            ;; { Point @ = new Point(z), @2 = @; for (int @k = 0; @k < 3; @k++) { @.x += #int; @ = new Point(@.x + @k); } i1 += @.x + (#bool ? @2.x : 1); }
            ;; { Point @ = new Point(z); for (int @k = 0; @k < 3; @k++) { Point @2 = #bool ? @ : new Point(@k); i1 += ++@2.x; } }
            ;; { Shape @ = #bool ? new Corner(#int) : #bool ? p : null; if (@ instanceof Corner) { #block } else if (@ != null) i1 += @.area(3); }
            ;; { Pair @ = new Pair(#int, #long); #block l1 += @.second() + @.first(); }""";

    private static final String OUTER_LOOPS = """
            for (int @ = 0; @ < 64; @++) ;; for (int @ = 0; @ < ia.length - 1; @++) ;; for (int @ = 0; @ < ib.length; @++) ;; for (int @ = 0; @ < 8; @++)
            ;; for (int @ = 0, @end = #int & 63; @ < @end; @++) ;; for (int @ = 0; @ < z; @++) ;; for (int @ = z; @ < 60; @++) ;; for (int @ = 0; @ < 63 + z; @++)
            ;; for (int @ = 0; @ <= 63 + z; @++) ;; for (int @ = 63 + z; @ >= 0; @--) ;; for (int @ = 40; @ >= z; @--) ;; for (int @ = 40; @ > z - 1; @--)
            ;; for (int @ = #int & 15; @ <= 40; @ += 3) ;; for (int @ = z; @ < 61; @ += 2) ;; for (int @ = 60; @ > (n & 31); @ -= 4)
            ;; for (int @ = 0, @by = 1 + (#int & 3); @ < 64; @ += @by) ;; for (int @ = 0; @ < n / 8; @++) ;; for (int @ = z; @ != 20; @++) ;; for (int @ = 1; @ < 64; @ *= 2)
            ;; for (int @ = Integer.MAX_VALUE - 9 - (n & 3); @ > 0; @ += 2) ;; for (int @ = Integer.MAX_VALUE - 46; @ < Integer.MAX_VALUE; @++)
            ;; for (int @ = Integer.MIN_VALUE; @ < Integer.MIN_VALUE + 1 + (n & 63); @++)
            ;; for (int @ = Integer.MAX_VALUE - 9, @left = 14; @ <= Integer.MAX_VALUE - 1 + (z & 1) && @left-- > 0; @++)
            ;; for (int @ = Integer.MAX_VALUE - 9, @left = 9; @ < Integer.MAX_VALUE - (n & 7) && @left-- > 0; @ += 4)""";
    private static final String INNER_LOOPS = "for (int @ = 0; @ < 3; @++) ;; for (int @ = #counter & 7; @ > 0; @ -= 2) ;; for (int @ = 0; @ < z; @++)";
    /** Now and then these run for long enough to poll. */
    private static final String LONG_LOOPS = """
            for (int @ = 0, @end = n % 97 == 96 ? 32768 + z : 30; @ < @end; @++) ;; for (int @ = n % 97 == 96 ? 16384 + z : 30; @ >= 0; @--)
            ;; for (int @ = z, @end = n % 97 == 96 ? 49152 : 90; @ <= @end; @ += 3)""";
    private static final String LONG_BODIES = "i1 = i1 * 31 + @; ;; l1 += ia[@ & 63]; ;; ib[@ & 63] += @; ;; q.x += @ / 4; ;; i2 ^= i2 * @ + #int;";
    private static final String ELEMENT_WISE = """
            ia[@] = ib[@] #op ia[@]; ;; ia[@] += ib[@] * i1; ;; i2 += ia[@]; ;; i2 ^= ib[@] #shift #small; ;; l1 += ia[@]; ;; l1 += la[@];
            ;; ia[@ + 1] = ib[@] + #small; ;; ia[@ + 1] = ia[@] #op i0; ;; ib[@] = ia[@ + 1] #op i0; ;; ib[@ + z] = ia[@] + 1; ;; ia[@ - 1] = @;
            ;; da[@] = da[@] #real d0; ;; d0 += da[@]; ;; fa[@] = fa[@] * f0 + 1f; ;; da[@] = Math.min(da[@], d0); ;; ia[@] = Math.abs(ib[@]);
            ;; ba[@] = (byte) (ba[@] #op #small); ;; ba[@] = (byte) (ba[@] #shift #small); ;; ha[@] = (short) (ha[@] #shift 1); ;; ca[@] *= ca[@] + i0;
            ;; ha[@] += ca[@]; ;; la[@] = la[@] #op l0; ;; la[@] #shift= i0; ;; ia[@] = @; ;; ia[@] = i1; ;; i2 = Math.max(i2, ia[@]); ;; ca[@] = (char) ba[@];
            ;; i2 = i2 * 31 + ba[@]; ;; ia[@] = ia[@] #shift i0; ;; i1 = i1 * 31 + @ / 4 + @ % 8; ;; i1 += @ < 0 ? 1 : 2;
            ;; i1 += r.x * @; ;; i1 += p.x; shared.x += @; ;; i1 += ia[3]; ib[@] += @; ;; i2 += ic[@]; ;; i1 += 100 / z; ;; if (r != null) i1 += r.x;
            ;; i1 += #plant.grow(@); ;; i2 += #plant.grow(ia[@]); #plant = evolve(#plant, n > #late && @ == 5);
            ;; if (z != 0) i1 += i0 / z; ;; if (o instanceof Corner) i1 += ((Corner) o).depth; ;; if (z >= 0 && z < 2) i1 += ia[z * 50];""";
    /** Nothing here can collect but making the exception, after which the loop goes on using its objects. */
    private static final String RECOVERING = """
            try { #throwing } catch (RuntimeException @e) { i1++; } p.x += i1; ;; try { #throwing } catch (RuntimeException @e) { q.y++; continue; } q.x += @;
            ;; try { #throwing } catch (RuntimeException @e) { pa[@ & 3] = p; } ;; try { try { #throwing } finally { p.h++; } } catch (RuntimeException @e) { }""";

    private int names;
    /** {@code #again} repeats it, as if its check had passed. */
    private String lastThrowing;
    /** Whether loops may be made here. */
    boolean loops;

    /** The present method's own static field, whose class gets a subclass late. */
    String plant;

    Statements(long seed) {
        super(seed);
    }

    @Override
    Tree make(String kind, int depth) {
        return switch (kind) {
            case "block" -> block(1 + random.nextInt(2), depth);
            case "throwing" -> line(lastThrowing = pickAny(THROWING), 2);
            case "again" -> line(lastThrowing, 2);
            case "loop" -> loops && counters.size() < 2 ? loop(depth) : Tree.text("statement", "");
            case "plant" -> Tree.text(kind, plant);
            case "overrider" -> Tree.text(kind, plant + "KindLate");
            case "same" -> Tree.text(kind, pickAny("== ;; !="));
            default -> super.make(kind, depth);
        };
    }

    Tree block(int statements, int depth) {
        List<Tree> block = new ArrayList<>();
        for (int i = 0; i < statements; i++) {
            block.add(depth <= 0 || chance(40) ? simple() : compound(depth));
        }
        return Tree.sequence("statement", block);
    }

    private Tree line(String form, int depth) {
        return fill("statement", form.replace("@", "v" + names++).replace("{ #block", "{\n#block") + "\n", depth);
    }

    private Tree simple() {
        boolean leavesLoop = !counters.isEmpty() && chance(10);
        return line(pick(leavesLoop ? "if (#bool) break; ;; if (#bool) continue;" : SIMPLE), 1 + random.nextInt(4));
    }

    Tree compound(int depth) {
        if (loops && counters.size() < 2 && chance(counters.isEmpty() ? 50 : 20)) {
            return loop(depth);
        }
        List<String> families = List.of(BRANCHING, BRANCHING, GUARDED, CATCHING, CATCHING, LOCKING, ALLOCATING, ALLOCATING);
        return line(pick(families.get(random.nextInt(families.size()))), depth);
    }

    private Tree loop(int depth) {
        String counter = "k" + names++;
        boolean isLong = counters.isEmpty() && chance(8);
        Tree header = fill("header", pickAny(isLong ? LONG_LOOPS : counters.isEmpty() ? OUTER_LOOPS : INNER_LOOPS).replace("@", counter), 2);
        int inScope = earlier.size();
        int callable = helpers;
        counters.add(counter);
        // Helpers may loop themselves, so calling them from a loop would multiply the time.
        helpers = isLong || counters.size() > 1 ? 0 : Math.min(helpers, Programs.HELPERS_WITHOUT_LOOPS);
        List<Tree> body = new ArrayList<>();
        if (isLong || chance(55)) {
            for (int count = chance(70) ? 1 : 2; count > 0; count--) {
                String form = pickAny(isLong ? LONG_BODIES : chance(15) ? RECOVERING : ELEMENT_WISE);
                body.add(fill("statement", form.replace("@", counter) + "\n", 1));
            }
        } else {
            body.add(block(1 + random.nextInt(2), depth - 1));
        }
        helpers = callable;
        counters.remove(counter);
        earlier.subList(inScope, earlier.size()).clear();
        return new Tree("statement", List.of("", " {\n", "}\n"), List.of(header, Tree.sequence("statement", body)));
    }
}
