package patchvet;

import java.util.Map;

/** Runs in the tests' JVM, and says where it is, since it may be killed at any moment. */
final class StackWatch extends Thread {
  private static final long PAUSE_MILLISECONDS = 500;
  private static final String[] FRAMEWORKS = {
    "java.", "jdk.", "sun.", "junit.", "org.junit.", "org.testng.", "org.apache.maven.surefire.",
    "patchvet.", "org.gradle.", "worker.org.gradle.", "com.sun.proxy.", "org.spockframework.",
    "org.codehaus.groovy.", "groovy.lang."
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
    Thread main = currentThread();
    setDefaultUncaughtExceptionHandler((thread, error) -> reportUncaught(main, thread, error));
  }

  /** An exception that ends any thread but the test's own fails no test. */
  private static void reportUncaught(Thread main, Thread thread, Throwable error) {
    if (error.getClass().getName().equals("java.lang.ThreadDeath")) return;
    String text = error.toString();
    String head = text.substring(0, Math.min(text.length(), Agent.LONGEST_LINE / 3));
    // Surefire's events take a detour through Maven, so only the stack knows which test is running.
    String test = "";
    for (StackTraceElement frame : main.getStackTrace()) {
      String owner = frame.getClassName();
      if (!isOfFramework(owner)) test = owner + '#' + frame.getMethodName();
    }
    Agent.send("uncaught", test, head + '\n' + projectFrames(error.getStackTrace()));
    // As the JVM does without a handler.
    System.err.print("Exception in thread \"" + thread.getName() + "\" ");
    error.printStackTrace();
  }

  private static String projectFrames(StackTraceElement[] stack) {
    StringBuilder frames = new StringBuilder();
    for (StackTraceElement frame : stack) {
      if (frames.length() < Agent.LONGEST_LINE && !isOfFramework(frame.getClassName())) {
        frames.append(" at ").append(frame).append('\n');
      }
    }
    return frames.toString();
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
      String frames = projectFrames(thread.getValue());
      boolean exiting = false;
      for (StackTraceElement frame : thread.getValue()) {
        exiting |= frame.getClassName().equals("java.lang.Shutdown");
      }
      boolean preferred = chosen.isEmpty() || thread.getKey().getName().equals("main");
      if (frames.length() > 0 && (atExit ? exiting : preferred)) chosen = frames;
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
