package patchvet;

import java.util.Map;

/** Runs in the tests' JVM, and says where it is, since it may be killed at any moment. */
final class StackWatch extends Thread {
  private static final long PAUSE_MILLISECONDS = 500;
  private static final String[] FRAMEWORKS = {
    "java.", "jdk.", "sun.", "junit.", "org.junit.", "org.testng.", "org.apache.maven.surefire.",
    "patchvet."
  };

  private final boolean atExit;

  private StackWatch(boolean atExit) {
    super(Thread.currentThread().getThreadGroup().getParent(), "stack watch");
    this.atExit = atExit;
    setDaemon(true);
  }

  static void begin() {
    Runtime.getRuntime().addShutdownHook(new StackWatch(true));
    new StackWatch(false).start();
  }

  @Override
  public void run() {
    try {
      while (!atExit) {
        Thread.sleep(PAUSE_MILLISECONDS);
        report("stack");
      }
      report("quit");
    } catch (InterruptedException | OutOfMemoryError ended) {
      // The last stack stands.
    }
  }

  private void report(String event) {
    String chosen = "";
    for (Map.Entry<Thread, StackTraceElement[]> thread : getAllStackTraces().entrySet()) {
      StringBuilder frames = new StringBuilder();
      boolean exiting = false;
      for (StackTraceElement frame : thread.getValue()) {
        exiting |= frame.getClassName().equals("java.lang.Shutdown");
        if (frames.length() < Agent.LONGEST_LINE && !isOfFramework(frame.getClassName())) {
          frames.append(" at ").append(frame).append('\n');
        }
      }
      boolean preferred = chosen.isEmpty() || thread.getKey().getName().equals("main");
      if (frames.length() > 0 && (atExit ? exiting : preferred)) chosen = frames.toString();
    }
    if (!chosen.isEmpty()) Agent.send(event, chosen);
  }

  private static boolean isOfFramework(String name) {
    for (String prefix : FRAMEWORKS) {
      if (name.startsWith(prefix)) return true;
    }
    return false;
  }
}
