/** Nothing but the VM's start and end. */
public class StartUp {
    public static void main(String[] args) {
        System.out.println("started");
    }
}
