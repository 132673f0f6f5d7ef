package patchvet;

import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.instrument.Instrumentation;
import java.nio.charset.StandardCharsets;

/**
 * Loaded into every JVM of a run. Surefire writes a class's report only when the class has ended,
 * so a hang or a crash would lose it. This reports each event as it happens, to test_events.cc.
 */
public final class Agent {
  // A line of this many characters fits in one atomic write, and several JVMs share the pipe.
  static final int LONGEST_LINE = 1300;
  private static final int LONGEST_TEXT = 64_000;

  private static OutputStream pipe;

  private Agent() {}

  public static void premain(String options, Instrumentation instrumentation) {
    String command = System.getProperty("sun.java.command", "");
    if (command.contains("surefirebooter") || command.contains("ForkedBooter")
        || command.contains("Gradle Test Executor")) {
      StackWatch.begin();
    } else if (System.getProperty("maven.multiModuleProjectDirectory") != null && !isUnderTest()) {
      instrumentation.addTransformer(new MethodWrapper());
    }
  }

  /** Exists while Surefire runs. A Maven that a test starts is the test's own business. */
  static File testingMark() {
    return new File(System.getenv("PATCHVET_ORDERS") + ".testing");
  }

  private static boolean isUnderTest() {
    return testingMark().exists();
  }

  /** One line, with tabs between the fields. */
  static synchronized void send(Object... fields) {
    StringBuilder line = new StringBuilder();
    for (Object field : fields) {
      String text = field == null ? "" : field.toString();
      line.append(text.replace('\t', ' ').replace('\n', '\u001f').replace("\r", "")).append('\t');
    }
    line.setLength(Math.min(line.length() - 1, LONGEST_LINE));
    try {
      if (pipe == null) pipe = new FileOutputStream(System.getenv("PATCHVET_REPORT"), true);
      pipe.write(line.append('\n').toString().getBytes(StandardCharsets.UTF_8));
    } catch (IOException closed) {
      // The missing events say enough.
    }
  }

  /** An event with a text of any length, which goes ahead of it in pieces. */
  static synchronized void sendWithText(String text, Object... fields) {
    int length = text == null ? 0 : Math.min(text.length(), LONGEST_TEXT);
    int piece = LONGEST_LINE - 10;
    for (int start = 0; start < length; start += piece) {
      send("text", text.substring(start, Math.min(length, start + piece)));
    }
    send(fields);
  }
}
