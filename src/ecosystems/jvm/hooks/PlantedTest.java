package patchvet;

import static patchvet.MavenHooks.call;

import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.List;
import java.util.stream.Stream;
import javax.tools.JavaCompiler;
import javax.tools.ToolProvider;

/**
 * Adds a test that must fail to a module's compiled tests. As a source file it would meet the
 * project's checks of style and licence, and make Maven compile all tests again.
 */
final class PlantedTest {
  // A jar on the class path, and its annotation and assertions.
  private static final String[][] FRAMEWORKS = {
    {"/junit-jupiter-api", "org.junit.jupiter.api.Test", "org.junit.jupiter.api.Assertions"},
    {"/testng", "org.testng.annotations.Test", "org.testng.Assert"},
    {"/junit-4", "org.junit.Test", "org.junit.Assert"},
  };

  private PlantedTest() {}

  static void plant(Object project) throws IOException {
    List<String> names = MavenHooks.orders("plant");
    JavaCompiler compiler = names.isEmpty() ? null : ToolProvider.getSystemJavaCompiler();
    Path classes = Paths.get((String) call(call(project, "getBuild"), "getTestOutputDirectory"));
    @SuppressWarnings("unchecked")
    List<String> jars = (List<String>) call(project, "getTestClasspathElements");
    if (compiler == null || jars == null || !hasTests(classes)) return;

    String classPath = String.join(File.pathSeparator, jars);
    for (String[] framework : FRAMEWORKS) {
      if (!classPath.contains(framework[0])) continue;
      String[] name = names.get(0).split("\\.");
      Path source = Paths.get(System.getenv("PATCHVET_ORDERS")).resolveSibling(name[1] + ".java");
      String text =
          String.format(
              "package %s; public class %s { @%s public void testValue() { %s.assertEquals(1, 2); } }",
              name[0], name[1], framework[1], framework[2]);
      Files.write(source, text.getBytes(StandardCharsets.UTF_8));
      String[] arguments = {
        "-proc:none", "-source", "8", "-target", "8", "-implicit:none",
        "-cp", classPath, "-d", classes.toString(), source.toString()
      };
      ByteArrayOutputStream ignored = new ByteArrayOutputStream();
      if (compiler.run(null, ignored, ignored, arguments) == 0) Agent.send("planted");
      return;
    }
  }

  // Without any, Surefire never needed its provider, which may then not be there offline.
  private static boolean hasTests(Path classes) throws IOException {
    if (!Files.isDirectory(classes)) return false;
    try (Stream<Path> files = Files.walk(classes)) {
      return files.anyMatch(
          file -> file.getFileName().toString().matches("(Test\\w*|\\w*Test(s|Case)?)\\.class"));
    }
  }
}
