import java.util.ArrayList;
import java.util.List;

/** A piece of a program, as the grammar derived it: text, with a smaller piece in each hole. */
final class Tree {
    final String kind;
    /** One more than there are children. */
    private List<String> texts;
    private List<Tree> children;

    Tree(String kind, List<String> texts, List<Tree> children) {
        this.kind = kind;
        this.texts = texts;
        this.children = children;
    }

    static Tree text(String kind, String text) {
        return new Tree(kind, List.of(text), List.of());
    }

    static Tree sequence(String kind, List<Tree> children) {
        List<String> texts = new ArrayList<>();
        for (int i = 0; i <= children.size(); i++) {
            texts.add("");
        }
        return new Tree(kind, texts, children);
    }

    List<Tree> children() {
        return children;
    }

    /** Takes the other's contents, and gives a tree with those that it had. */
    Tree become(Tree other) {
        Tree old = new Tree(kind, texts, children);
        texts = other.texts;
        children = other.children;
        return old;
    }

    Tree copy() {
        return new Tree(kind, texts, children.stream().map(Tree::copy).toList());
    }

    @Override
    public String toString() {
        StringBuilder source = new StringBuilder(texts.get(0));
        for (int i = 0; i < children.size(); i++) {
            source.append(children.get(i)).append(texts.get(i + 1));
        }
        return source.toString();
    }
}
