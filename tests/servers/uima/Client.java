import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.Gson;
import java.io.*;
import java.net.URI;
import java.net.http.*;
import java.nio.file.*;
import java.time.Duration;
import java.util.*;
import java.util.regex.Pattern;
import org.apache.uima.UIMAFramework;
import org.apache.uima.cas.*;
import org.apache.uima.cas.impl.*;
import org.apache.uima.cas.text.AnnotationFS;
import org.apache.uima.util.*;

/**
 * Plays INCEpTION with the libraries that it uses: UIMA for the CAS, Java's client for HTTP.
 * Takes one JSON command per line and answers each in one line. Spans are given and reported by
 * their text, so that every offset is Java's own.
 */
public class Client {
    record Span(String text, List<String> labels, boolean deleted) {}

    record Text(String text, List<Span> spans) {}

    record Command(String verb, String target, String user, String feature, String anchoring,
            boolean bare, List<Text> documents) {}

    record Found(String text, List<String> labels, double score, String explanation) {}

    static final String SEGMENTATION = "de.tudarmstadt.ukp.dkpro.core.api.segmentation.type.";
    static final String LAYER = "webanno.custom.Entity";
    static final String PREDICTED = "inception_internal_predicted";
    static final Gson JSON = new Gson();
    static final HttpClient HTTP = HttpClient.newHttpClient();

    public static void main(String[] arguments) throws Exception {
        var commands = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        var answers = new PrintStream(System.out, true, UTF_8);
        for (String line; (line = commands.readLine()) != null;) {
            var command = JSON.fromJson(line, Command.class);
            try {
                answers.println(JSON.toJson(switch (command.verb) {
                    case "train", "predict" -> call(command);
                    case "save" -> save(command);
                    default -> load(command);
                }));
            } catch (Exception error) {
                answers.println(JSON.toJson(Map.of("exception", error.toString())));
            }
        }
    }

    static Map<String, Object> call(Command command) throws Exception {
        boolean predicting = command.verb.equals("predict");
        var documents = new ArrayList<Object>();
        CAS cas = null;
        for (var text : command.documents) {
            cas = filled(emptyCas(predicting, command.bare), text, command.feature);
            documents.add(Map.of(
                    "xmi", xmi(cas), "documentId", documents.size(), "userId", command.user));
        }
        var body = JSON.toJson(Map.of(
                "typeSystem", types(cas),
                predicting ? "document" : "documents", predicting ? documents.get(0) : documents,
                "metadata", Map.of("layer", LAYER, "feature", command.feature, "projectId", 0,
                        "anchoringMode", command.anchoring, "crossSentence", false)));
        var request = HttpRequest.newBuilder(URI.create(command.target + "/").resolve(command.verb))
                .header("Content-Type", "application/json").timeout(Duration.ofSeconds(30))
                .POST(HttpRequest.BodyPublishers.ofString(body, UTF_8)).build();
        var response = HTTP.send(request, HttpResponse.BodyHandlers.ofString(UTF_8));
        if (!predicting || response.statusCode() >= 400) {
            return Map.of("status", response.statusCode(), "body", response.body());
        }
        var reply = (String) JSON.fromJson(response.body(), Map.class).get("document");
        return read(reply.getBytes(UTF_8), cas, command.feature, true);
    }

    /** Writes the document as XMI, and as INCEpTION stores it. */
    static Map<String, Object> save(Command command) throws Exception {
        var cas = filled(emptyCas(false, false), command.documents.get(0), command.feature);
        Files.writeString(Path.of(command.target + ".xmi"), xmi(cas));
        Files.writeString(Path.of(command.target).resolveSibling("TypeSystem.xml"), types(cas));
        try (var out = new ObjectOutputStream(new FileOutputStream(command.target + ".ser"))) {
            out.writeObject(Serialization.serializeCASComplete((CASImpl) cas));
        }
        return Map.of();
    }

    static Map<String, Object> load(Command command) throws Exception {
        var xmi = Files.readAllBytes(Path.of(command.target));
        return read(xmi, emptyCas(false, false), command.feature, false);
    }

    static Map<String, Object> read(byte[] xmi, CAS cas, String name, boolean predicted)
            throws Exception {
        // Stricter than INCEpTION, which skips unknown types and features.
        XmiCasDeserializer.deserialize(new ByteArrayInputStream(xmi), cas, false);
        var layer = cas.getTypeSystem().getType(LAYER);
        var feature = layer.getFeatureByBaseName(name);
        var score = layer.getFeatureByBaseName(name + "_score");
        var explanation = layer.getFeatureByBaseName(name + "_score_explanation");
        var found = new ArrayList<Found>();
        for (var span : cas.<AnnotationFS>getAnnotationIndex(layer)) {
            if (predicted && !span.getBooleanValue(layer.getFeatureByBaseName(PREDICTED))) {
                continue;
            }
            found.add(new Found(span.getCoveredText(), labels(span, feature),
                    score == null ? 0 : span.getDoubleValue(score),
                    explanation == null ? null : span.getStringValue(explanation)));
        }
        var views = new ArrayList<String>();
        cas.getViewIterator().forEachRemaining(view -> views.add(view.getViewName()));
        return Map.of("text", cas.getDocumentText(), "spans", found, "views", views);
    }

    static List<String> labels(AnnotationFS span, Feature feature) {
        if (feature.getRange().isArray()) {
            var array = (StringArrayFS) span.getFeatureValue(feature);
            return array == null ? List.of() : List.of(array.toArray());
        }
        return Optional.ofNullable(span.getStringValue(feature)).stream().toList();
    }

    /** A bare type system has no features for scores, as in the oldest releases. */
    static CAS emptyCas(boolean predicting, boolean bare) throws Exception {
        var types = UIMAFramework.getResourceSpecifierFactory().createTypeSystemDescription();
        types.addType(SEGMENTATION + "Sentence", "", CAS.TYPE_NAME_ANNOTATION);
        types.addType(SEGMENTATION + "Token", "", CAS.TYPE_NAME_ANNOTATION)
                .addFeature("in", "", CAS.TYPE_NAME_STRING);
        var layer = types.addType(LAYER, "", CAS.TYPE_NAME_ANNOTATION);
        layer.addFeature("weight", "", CAS.TYPE_NAME_DOUBLE);
        layer.addFeature("concept", "", CAS.TYPE_NAME_STRING);
        layer.addFeature("from", "", CAS.TYPE_NAME_STRING);
        layer.addFeature("concepts", "", CAS.TYPE_NAME_STRING_ARRAY);
        layer.addFeature("shared", "", CAS.TYPE_NAME_STRING_ARRAY, null, true);
        types.addType("webanno.custom.Note", "", CAS.TYPE_NAME_ANNOTATION)
                .addFeature("about", "", LAYER);
        if (predicting) {
            for (var feature : bare ? List.<String>of() : List.of("concept", "from", "concepts")) {
                layer.addFeature(feature + "_score", "", CAS.TYPE_NAME_DOUBLE);
                layer.addFeature(feature + "_score_explanation", "", CAS.TYPE_NAME_STRING);
            }
            layer.addFeature(PREDICTED, "", CAS.TYPE_NAME_BOOLEAN);
        }
        return CasCreationUtils.createCas(types, null, null);
    }

    static CAS filled(CAS cas, Text document, String name) {
        var text = document.text;
        var other = cas.createView("other");
        other.setDocumentText("\uD83C\uDF0D London");
        other.addFsToIndexes(annotation(other, LAYER, 3, 9));

        cas.setDocumentText(text);
        Map.of("Token", "(?U)\\w+|\\S", "Sentence", "(?s)\\S.*?(?:\\.|(?=\\s*\\z))").forEach(
                (type, pattern) -> Pattern.compile(pattern).matcher(text).results().forEach(
                        match -> cas.addFsToIndexes(
                                annotation(cas, SEGMENTATION + type, match.start(), match.end()))));
        for (var span : document.spans) {
            int begin = text.indexOf(span.text);
            var entity = annotation(cas, LAYER, begin, begin + span.text.length());
            var feature = entity.getType().getFeatureByBaseName(name);
            if (feature.getRange().isArray()) {
                var array = cas.createStringArrayFS(span.labels.size());
                array.copyFromArray(span.labels.toArray(String[]::new), 0, 0, array.size());
                entity.setFeatureValue(feature, array);
            } else if (!span.labels.isEmpty()) {
                entity.setStringValue(feature, span.labels.get(0));
            }
            // The note keeps even a deleted entity in the CAS.
            var note = annotation(cas, "webanno.custom.Note", 0, 0);
            note.setFeatureValue(note.getType().getFeatureByBaseName("about"), entity);
            cas.addFsToIndexes(note);
            if (!span.deleted) {
                cas.addFsToIndexes(entity);
            }
        }
        return cas;
    }

    static AnnotationFS annotation(CAS view, String type, int begin, int end) {
        return view.createAnnotation(view.getTypeSystem().getType(type), begin, end);
    }

    static String types(CAS cas) throws Exception {
        var out = new StringWriter();
        TypeSystemUtil.typeSystem2TypeSystemDescription(cas.getTypeSystem()).toXML(out);
        return out.toString();
    }

    static String xmi(CAS cas) throws Exception {
        var out = new StringWriter();
        new XmiCasSerializer(null).serialize(cas, new XMLSerializer(out, true).getContentHandler());
        return out.toString();
    }
}
