package patchvet;

import java.io.File;
import java.io.IOException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Properties;
import java.util.Set;

/** Runs in Maven's own JVM. It goes by reflection, to fit every version of Maven and Surefire. */
public final class MavenHooks {
  private static final Set<Object> blocked = new HashSet<>();
  private static List<String> orders;
  private static String phase;
  private static boolean anyModuleFailed;

  private MavenHooks() {}

  public static void before(Object argument, String method) throws Exception {
    if (method.equals("execute")) {
      prepare(argument);
      return;
    }
    Object trace = call(argument, "getStackTraceWriter");
    boolean failed = method.equals("testFailed") || method.equals("testError");
    Object text =
        failed && trace != null ? call(trace, "writeTraceToString") : call(argument, "getMessage");
    Agent.sendWithText(
        (String) text, method, call(argument, "getSourceName"), call(argument, "getName"));
  }

  public static void after(Object result, String method) {
    if (method.equals("call")) {
      Agent.send("exit", result);
      return;
    }
    List<?> errors = (List<?>) call(result, "getExceptions");
    boolean unexplained = !errors.isEmpty() && !anyModuleFailed;
    Agent.sendWithText(unexplained ? describe((Throwable) errors.get(0)) : null, "end");
  }

  /** The values of the lines "`name` VALUE" that maven_runner.cc wrote. */
  static List<String> orders(String name) {
    List<String> values = new ArrayList<>();
    for (String line : orders) {
      if (line.startsWith(name + " ")) values.add(line.substring(name.length() + 1));
    }
    return values;
  }

  /** Null if this version has no such method, or it fails. */
  static Object call(Object target, String name, Object... arguments) {
    for (Method method : target.getClass().getMethods()) {
      if (!method.getName().equals(name) || method.getParameterCount() != arguments.length) continue;
      try {
        method.setAccessible(true);
        return method.invoke(target, arguments);
      } catch (ReflectiveOperationException failed) {
        return null;
      }
    }
    return null;
  }

  private static void prepare(Object request) throws IOException, ClassNotFoundException {
    orders = Files.readAllLines(Paths.get(System.getenv("PATCHVET_ORDERS")));
    Agent.send("begin");
    // A module whose tests fail, or do not compile, must not keep the others from running.
    if (!orders.contains("set-up")) call(request, "setReactorFailureBehavior", "FAIL_NEVER");
    call(request, "setDegreeOfConcurrency", 1);
    call(request, "setBuilderId", "singlethreaded");
    // The command's own -D options win over these.
    Properties users = (Properties) call(request, "getUserProperties");
    for (String property : orders("property")) {
      String[] parts = property.split("=", 2);
      users.putIfAbsent(parts[0], parts[1]);
      ((Properties) call(request, "getSystemProperties")).putIfAbsent(parts[0], parts[1]);
    }

    Object logger = call(request, "getExecutionListener");
    ClassLoader loader = request.getClass().getClassLoader();
    Class<?>[] listener = {loader.loadClass("org.apache.maven.execution.ExecutionListener")};
    Object proxy =
        Proxy.newProxyInstance(
            loader,
            listener,
            (self, method, arguments) -> {
              if (method.getDeclaringClass() != Object.class) on(method.getName(), arguments[0]);
              return method.invoke(logger, arguments);
            });
    call(request, "setExecutionListener", proxy);
  }

  private static void on(String kind, Object event) throws IOException {
    Object project = call(event, "getProject");
    Object step = call(event, "getMojoExecution");
    Throwable error = (Throwable) call(event, "getException");
    if (kind.equals("sessionStarted")) {
      StaleClasses.remove(call(event, "getSession"));
      for (Object module : (List<?>) call(call(event, "getSession"), "getProjects")) {
        ((List<?>) call(call(module, "getBuild"), "getPlugins")).removeIf(MavenHooks::isLeftOut);
      }
    } else if (kind.equals("projectStarted")) {
      phase = "";
      Agent.send(blocked.contains(project) ? "blocked" : "module", call(project, "getBasedir"));
    } else if (kind.equals("projectFailed")) {
      anyModuleFailed = true;
      if (!phase.contains("test")) blocked.addAll(dependents(call(event, "getSession"), project));
      Agent.sendWithText(describe(error), "broken");
    } else if (kind.equals("mojoStarted")) {
      phase = String.valueOf(call(step, "getLifecyclePhase"));
      if (!runsTests(step)) return;
      Agent.send("testing");
      Agent.testingMark().createNewFile();
      if (call(step, "getGoal").equals("test")) PlantedTest.plant(project);
    } else if (kind.startsWith("mojo") && runsTests(step)) {
      Agent.testingMark().delete();
      Agent.sendWithText(describe(error), "tested");
    }
  }

  private static boolean isLeftOut(Object plugin) {
    Object name = call(plugin, "getArtifactId");
    boolean leftOut = orders("without").contains(name);
    if (leftOut) Agent.send("without", name);
    return leftOut;
  }

  static List<?> dependents(Object session, Object project) {
    Object graph = call(session, "getProjectDependencyGraph");
    return (List<?>) call(graph, "getDownstreamProjects", project, true);
  }

  static File folderOf(Object project) {
    return (File) call(project, "getBasedir");
  }

  private static boolean runsTests(Object step) {
    String name = call(step, "getArtifactId") + ":" + call(step, "getGoal");
    return name.equals("maven-surefire-plugin:test")
        || name.equals("maven-failsafe-plugin:integration-test");
  }

  private static String describe(Throwable error) {
    StringBuilder text = new StringBuilder();
    for (int depth = 0; error != null && depth < 8; depth++, error = error.getCause()) {
      for (Object part : new Object[] {error.getMessage(), call(error, "getLongMessage")}) {
        if (part != null && text.indexOf(part.toString().trim()) < 0) text.append(part).append('\n');
      }
    }
    return text.toString();
  }
}
