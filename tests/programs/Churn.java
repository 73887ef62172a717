package garbage.makers;

import java.util.Scanner;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Allocates 128 MiB for each request, keeps only the latest 32 MiB, and logs the running total. */
class Churner {
    static class Shelf {
        final byte[][] kept = new byte[32][];
    }

    public static void main(String[] arguments) {
        Shelf shelf = new Shelf();
        int mebibytes = 0;
        Pattern request = Pattern.compile("\"id\":(\\d+)(?:.*?\"hand\":\\[\"(..))?");
        Scanner input = new Scanner(System.in);
        while (input.hasNextLine()) {
            Matcher found = request.matcher(input.nextLine());
            if (!found.find()) continue;
            for (int i = 0; i < 128; i++) shelf.kept[mebibytes++ % 32] = new byte[1 << 20];
            System.err.println(mebibytes);
            System.out.printf("{\"id\":%s,\"cards\":[\"%s\"],\"call\":false}%n", found.group(1), found.group(2));
        }
    }
}
