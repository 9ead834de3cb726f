import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.lucene.analysis.Analyzer;
import org.apache.lucene.analysis.standard.StandardAnalyzer;
import org.apache.lucene.document.Document;
import org.apache.lucene.document.Field;
import org.apache.lucene.document.StringField;
import org.apache.lucene.document.TextField;
import org.apache.lucene.index.DirectoryReader;
import org.apache.lucene.index.IndexReader;
import org.apache.lucene.index.IndexWriter;
import org.apache.lucene.index.IndexWriterConfig;
import org.apache.lucene.index.LogDocMergePolicy;
import org.apache.lucene.index.MultiTerms;
import org.apache.lucene.index.SerialMergeScheduler;
import org.apache.lucene.index.TermsEnum;
import org.apache.lucene.queryparser.classic.ParseException;
import org.apache.lucene.queryparser.classic.QueryParser;
import org.apache.lucene.search.IndexSearcher;
import org.apache.lucene.search.ScoreDoc;
import org.apache.lucene.search.TopDocs;
import org.apache.lucene.store.Directory;
import org.apache.lucene.store.FSDirectory;
import harness.Checksum;
import harness.Folders;
import harness.Rng;

public final class CodeSearch {
    private static final int LINES_PER_DOCUMENT = 25;

    private static void index(Path sources, Directory directory, Analyzer analyzer) throws IOException {
        // Merging neighbours, on this thread, keeps the documents' order and so the order of equal hits.
        IndexWriterConfig config = new IndexWriterConfig(analyzer)
                .setMaxBufferedDocs(2000)
                .setMergePolicy(new LogDocMergePolicy())
                .setMergeScheduler(new SerialMergeScheduler());
        try (IndexWriter writer = new IndexWriter(directory, config)) {
            for (Path file : Folders.files(sources, ".java")) {
                List<String> lines = Files.readAllLines(file);
                for (int first = 0; first < lines.size(); first += LINES_PER_DOCUMENT) {
                    List<String> passage = lines.subList(first, Math.min(lines.size(), first + LINES_PER_DOCUMENT));
                    Document document = new Document();
                    document.add(new StringField("place", sources.relativize(file) + ":" + first, Field.Store.YES));
                    document.add(new TextField("text", String.join("\n", passage), Field.Store.NO));
                    writer.addDocument(document);
                }
            }
            writer.forceMerge(2);
        }
    }

    private static List<String> commonWords(IndexReader reader) throws IOException {
        List<String> words = new ArrayList<>();
        TermsEnum terms = MultiTerms.getTerms(reader, "text").iterator();
        while (terms.next() != null) {
            String word = terms.term().utf8ToString();
            if (terms.docFreq() >= 60 && word.matches("[a-z]{4,}")) {
                words.add(word);
            }
        }
        return words;
    }

    private static String query(int kind, List<String> words, Rng rng) {
        String first = words.get(rng.nextInt(words.size()));
        String second = words.get(rng.nextInt(words.size()));
        return switch (kind % 12) {
            case 0, 1 -> first;
            case 2, 3, 4 -> first + " " + second + " return";
            case 5, 6 -> "+" + first + " +(this " + second + ") -null";
            case 7, 8, 9 -> "\"the " + first + "\"~2";
            case 10 -> first.substring(0, 3) + "*";
            default -> first + "~1";
        };
    }

    public static void main(String[] args) throws IOException, ParseException {
        Path folder = Files.createTempDirectory(Path.of("."), "index");
        try (Analyzer analyzer = new StandardAnalyzer(); Directory directory = FSDirectory.open(folder)) {
            index(Path.of(args[0]), directory, analyzer);
            try (IndexReader reader = DirectoryReader.open(directory)) {
                IndexSearcher searcher = new IndexSearcher(reader);
                QueryParser parser = new QueryParser("text", analyzer);
                List<String> words = commonWords(reader);
                Rng rng = new Rng(3);
                Checksum checksum = new Checksum();
                long hits = 0;
                for (int i = Integer.parseInt(args[1]); i > 0; i--) {
                    TopDocs top = searcher.search(parser.parse(query(i, words, rng)), 10);
                    for (ScoreDoc hit : top.scoreDocs) {
                        checksum.add(hit.doc).add(Math.round(hit.score * 1000));
                    }
                    if (top.scoreDocs.length > 0) {
                        checksum.add(searcher.doc(top.scoreDocs[0].doc).get("place"));
                    }
                    hits += top.scoreDocs.length;
                }
                System.out.println(reader.numDocs() + " documents, " + hits + " hits " + checksum);
            }
        }
    }
}
