import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import jakarta.servlet.http.HttpSession;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.apache.catalina.Context;
import org.apache.catalina.connector.Connector;
import org.apache.catalina.servlets.DefaultServlet;
import org.apache.catalina.startup.Tomcat;
import org.apache.tomcat.util.security.Escape;
import harness.Rng;

public final class WebShop {
    static final String ADDRESS = "127.0.0.1";
    private static final int CLIENTS = 4;

    static final class Search extends HttpServlet {
        @Override
        protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
            String query = request.getParameter("q");
            Rng rng = new Rng(query.hashCode());
            response.setContentType("text/html;charset=UTF-8");
            PrintWriter page = response.getWriter();
            page.println("<h1>" + Escape.htmlElementContent(query) + "</h1><p>" + request.getLocale() + "</p>");
            for (String item : rng.words(30)) {
                page.println("<li><a href='/item/" + item + "'>" + item + "</a> \u20ac" + rng.nextInt(500) + "</li>");
            }
        }
    }

    static final class Basket extends HttpServlet {
        @Override
        protected void doPost(HttpServletRequest request, HttpServletResponse response) throws IOException {
            HttpSession session = request.getSession();
            Integer before = (Integer) session.getAttribute("items");
            int items = (before == null ? 0 : before) + Integer.parseInt(request.getParameter("quantity"));
            session.setAttribute("items", items);
            response.setContentType("application/json");
            response.getWriter().print("{\"added\":\"" + request.getParameter("item") + "\",\"items\":" + items + "}");
        }
    }

    static Tomcat server() throws IOException {
        Path pages = Files.createDirectories(Path.of("pages").toAbsolutePath());
        Files.writeString(pages.resolve("terms.txt"), String.join(" ", new Rng(7).words(800)));

        Connector connector = new Connector();
        connector.setProperty("address", ADDRESS);
        connector.setPort(0);
        connector.setProperty("maxKeepAliveRequests", "-1");
        Tomcat tomcat = new Tomcat();
        tomcat.setBaseDir("tomcat");
        tomcat.setConnector(connector);

        Context context = tomcat.addContext("", pages.toString());
        Tomcat.addServlet(context, "search", new Search()).addMapping("/search");
        Tomcat.addServlet(context, "basket", new Basket()).addMapping("/basket");
        Tomcat.addServlet(context, "files", new DefaultServlet()).addMapping("/");
        return tomcat;
    }

    public static void main(String[] args) throws Exception {
        Logger.getLogger("").setLevel(Level.SEVERE);
        Tomcat tomcat = server();
        ExecutorService pool = Executors.newFixedThreadPool(CLIENTS);
        try {
            tomcat.start();
            List<Client> clients = new ArrayList<>();
            for (int seed = 0; seed < CLIENTS; seed++) {
                clients.add(new Client(tomcat.getConnector().getLocalPort(), Integer.parseInt(args[0]), seed));
            }
            for (Future<String> result : pool.invokeAll(clients)) {
                System.out.println(result.get());
            }
        } finally {
            pool.shutdown();
            tomcat.stop();
            tomcat.destroy();
        }
    }
}
