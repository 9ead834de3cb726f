import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/** Makes a program smaller for as long as it still fails. */
final class Shrinker {
    /** The least that a tree of each kind can be. */
    private static final Map<String, String> LEAST = Map.of("member", "", "statement", "", "int", "i0", "bounded", "i0", "index", "0",
            "long", "l0", "double", "d0", "float", "f0", "bool", "(z > 0)", "point", "p");

    private final Tree program;
    private final Predicate<String> fails;
    private final long deadline;

    /** {@code fails} must reject a source that does not compile, as one may whose variable has gone. */
    Shrinker(Tree program, Predicate<String> fails, long deadline) {
        this.program = program;
        this.fails = fails;
        this.deadline = deadline;
    }

    String shrink() {
        for (int size = Integer.MAX_VALUE; program.toString().length() < size; ) {
            size = program.toString().length();
            shrink(program);
        }
        return program.toString();
    }

    private void shrink(Tree tree) {
        if (tree.kind.equals("members")) {
            removeAny(tree.children());
        } else if (LEAST.containsKey(tree.kind) && !tree.kind.equals("member")) {
            List<Tree> replacements = new ArrayList<>(List.of(Tree.text(tree.kind, LEAST.get(tree.kind))));
            tree.children().stream().filter(child -> child.kind.equals(tree.kind)).forEach(replacements::add);
            if (replacements.stream().anyMatch(replacement -> tryReplacing(List.of(tree), replacement))) {
                shrink(tree);
                return;
            }
        }
        tree.children().forEach(this::shrink);
    }

    /** Tries all at once, and then each half. Later members call earlier ones, so they go first. */
    private void removeAny(List<Tree> members) {
        if (!tryReplacing(members, Tree.text("member", "")) && members.size() > 1) {
            removeAny(members.subList(members.size() / 2, members.size()));
            removeAny(members.subList(0, members.size() / 2));
        }
    }

    private boolean tryReplacing(List<Tree> trees, Tree replacement) {
        int size = program.toString().length();
        List<Tree> old = trees.stream().map(tree -> tree.become(replacement)).toList();
        String source = program.toString();
        if (source.length() < size && System.currentTimeMillis() < deadline && fails.test(source)) {
            return true;
        }
        for (int i = 0; i < trees.size(); i++) {
            trees.get(i).become(old.get(i));
        }
        return false;
    }
}
