import org.sunflow.SunflowAPI;
import org.sunflow.core.Display;
import org.sunflow.image.Color;
import org.sunflow.math.Matrix4;
import org.sunflow.math.Point3;
import org.sunflow.math.Vector3;
import org.sunflow.system.UI;
import harness.Checksum;
import harness.Rng;

public final class Landscape {
    private static final String LINEAR = "sRGB linear";
    private static final int GRID = 60;

    static final class Picture implements Display {
        private int width;
        private int[] pixels;

        @Override
        public void imageBegin(int width, int height, int bucketSize) {
            this.width = width;
            pixels = new int[width * height];
        }

        @Override
        public synchronized void imageUpdate(int x, int y, int w, int h, Color[] colors, float[] alpha) {
            for (int i = 0; i < w * h; i++) {
                pixels[(y + i / w) * width + x + i % w] = colors[i].toRGB();
            }
        }

        @Override
        public void imagePrepare(int x, int y, int w, int h, int thread) {}

        @Override
        public void imageFill(int x, int y, int w, int h, Color color, float alpha) {}

        @Override
        public void imageEnd() {}

        synchronized String describe() {
            Checksum checksum = new Checksum();
            long green = 0;
            for (int pixel : pixels) {
                checksum.add(pixel);
                green += pixel >> 8 & 0xFF;
            }
            return pixels.length + " pixels, mean green " + green / pixels.length + " " + checksum;
        }
    }

    private static void shaders(SunflowAPI api) {
        api.parameter("diffuse", LINEAR, 0.4f, 0.6f, 0.3f);
        api.shader("grass", "diffuse");
        api.parameter("color", LINEAR, 0.8f, 0.8f, 0.9f);
        api.shader("ball0", "mirror");
        api.parameter("color", LINEAR, 0.9f, 0.9f, 0.8f);
        api.parameter("eta", 1.5f);
        api.shader("ball1", "glass");
        api.parameter("diffuse", LINEAR, 0.8f, 0.2f, 0.1f);
        api.parameter("shiny", 0.3f);
        api.shader("ball2", "shiny_diffuse");
    }

    private static void terrain(SunflowAPI api, Rng rng) {
        float[] points = new float[3 * GRID * GRID];
        int[] triangles = new int[6 * (GRID - 1) * (GRID - 1)];
        int filled = 0;
        for (int i = 0; i < GRID * GRID; i++) {
            points[3 * i] = (i % GRID - GRID / 2) * 0.5f;
            points[3 * i + 1] = (i / GRID - GRID / 2) * 0.5f;
            points[3 * i + 2] = (float) rng.nextDouble() * 0.4f;
            if (i % GRID < GRID - 1 && i / GRID < GRID - 1) {
                for (int corner : new int[] {0, 1, GRID, 1, GRID + 1, GRID}) {
                    triangles[filled++] = i + corner;
                }
            }
        }
        api.parameter("points", "point", "vertex", points);
        api.parameter("triangles", triangles);
        api.geometry("terrain", "triangle_mesh");
        api.parameter("shaders", "grass");
        api.instance("ground", "terrain");
    }

    private static void balls(SunflowAPI api, Rng rng) {
        api.geometry("ball", "sphere");
        for (int i = 0; i < 25; i++) {
            float radius = 0.5f + (float) rng.nextDouble() * 0.6f;
            Matrix4 place = Matrix4.translation((i % 5 - 2) * 2.6f, (i / 5 - 2) * 2.6f, radius + 0.4f);
            api.parameter("transform", place.multiply(Matrix4.scale(radius)));
            api.parameter("shaders", "ball" + rng.nextInt(3));
            api.instance("instance" + i, "ball");
        }
    }

    private static void lamp(SunflowAPI api, String name, Point3 place, float power) {
        api.parameter("center", place);
        api.parameter("power", LINEAR, power, power, power);
        api.light(name, "point");
    }

    public static void main(String[] args) {
        UI.verbosity(1);
        SunflowAPI api = new SunflowAPI();
        Rng rng = new Rng(6);
        shaders(api);
        terrain(api, rng);
        balls(api, rng);
        lamp(api, "key", new Point3(8, -6, 12), 5000);
        lamp(api, "fill", new Point3(-9, -3, 7), 1500);

        api.parameter("transform", Matrix4.lookAt(new Point3(3, -12, 9), new Point3(0, 0, 0), new Vector3(0, 0, 1)));
        api.parameter("fov", 50f);
        api.parameter("aspect", 1f);
        api.camera("eye", "pinhole");

        api.parameter("camera", "eye");
        api.parameter("resolutionX", Integer.parseInt(args[0]));
        api.parameter("resolutionY", Integer.parseInt(args[0]));
        api.parameter("aa.min", 0);
        api.parameter("aa.max", 1);
        api.parameter("gi.engine", "ambocc");
        api.parameter("gi.ambocc.bright", LINEAR, 0.4f, 0.4f, 0.5f);
        api.parameter("gi.ambocc.samples", 6);
        api.parameter("threads", 2);
        api.parameter("threads.lowPriority", false);
        api.options(SunflowAPI.DEFAULT_OPTIONS);

        Picture picture = new Picture();
        api.render(SunflowAPI.DEFAULT_OPTIONS, picture);
        System.out.println(picture.describe());
    }
}
