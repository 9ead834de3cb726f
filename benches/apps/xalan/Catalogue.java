import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.StringReader;
import javax.xml.transform.Templates;
import javax.xml.transform.TransformerException;
import javax.xml.transform.stream.StreamResult;
import javax.xml.transform.stream.StreamSource;
import org.apache.xalan.processor.TransformerFactoryImpl;
import harness.Checksum;
import harness.Rng;

public final class Catalogue {
    private static final int AUTHORS = 100;
    private static final int BOOKS = 500;

    private static String generate(Rng rng) {
        String[] genres = rng.words(15);
        StringBuilder xml = new StringBuilder("<catalogue>");
        for (int id = 0; id < AUTHORS; id++) {
            xml.append("<author id='a").append(id).append("'>").append(rng.word()).append("</author>");
        }
        for (int id = 0; id < BOOKS; id++) {
            xml.append("<book id='b").append(id).append("' by='a").append(rng.nextSkewed(AUTHORS));
            xml.append("' genre='").append(genres[rng.nextInt(genres.length)]);
            xml.append("' year='").append(1900 + rng.nextInt(120)).append("' price='").append(rng.nextInt(9000));
            xml.append("'><title>").append(String.join(" ", rng.words(4))).append("</title>");
            for (int paragraph = rng.nextInt(3); paragraph >= 0; paragraph--) {
                xml.append("<para>").append(String.join(" ", rng.words(8))).append(" <em>").append(rng.word());
                xml.append("</em> &amp; <see book='b").append(rng.nextInt(BOOKS)).append("'/></para>");
            }
            xml.append("</book>\n");
        }
        return xml.append("</catalogue>").toString();
    }

    public static void main(String[] args) throws TransformerException {
        Templates stylesheet = new TransformerFactoryImpl().newTemplates(new StreamSource(new File(args[0])));
        Rng rng = new Rng(4);
        Checksum checksum = new Checksum();
        long bytes = 0;
        for (int i = Integer.parseInt(args[1]); i > 0; i--) {
            ByteArrayOutputStream html = new ByteArrayOutputStream();
            StreamSource source = new StreamSource(new StringReader(generate(rng)));
            stylesheet.newTransformer().transform(source, new StreamResult(html));
            checksum.add(html.toByteArray());
            bytes += html.size();
        }
        System.out.println(bytes + " bytes " + checksum);
    }
}
