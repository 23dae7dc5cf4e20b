import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Path;

/** Posts files, each given as a URL, a type and a path, and prints each status and reply on a line. */
public class Call {
    public static void main(String[] calls) throws Exception {
        var client = HttpClient.newHttpClient();
        for (int at = 0; at < calls.length; at += 3) {
            var request = HttpRequest.newBuilder(URI.create(calls[at]))
                    .header("Content-Type", calls[at + 1])
                    .POST(HttpRequest.BodyPublishers.ofFile(Path.of(calls[at + 2])))
                    .build();
            var reply = client.send(request, HttpResponse.BodyHandlers.ofString());
            System.out.println(reply.statusCode() + " " + reply.body().replace("\n", ""));
        }
    }
}
