package patchvet;

import static patchvet.MavenHooks.call;
import static patchvet.MavenHooks.folderOf;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.List;

/**
 * Clears what the base's run built from files that have changed since. Maven alone would keep
 * removed resources, and some versions keep removed classes and inlined constants too.
 */
final class StaleClasses {
  private static final String[] OF_TESTS = {"test-classes", "generated-test-sources"};
  private static final String[] OF_SOURCE = {"classes", "generated-sources", "maven-status"};

  private StaleClasses() {}

  static void remove(Object session) {
    List<?> projects = (List<?>) call(session, "getProjects");
    for (String changed : MavenHooks.orders("changed")) {
      Path path = Paths.get(System.getenv("PATCHVET_ROOT"), changed);
      Object owner = null;
      for (Object project : projects) {
        Path folder = folderOf(project).toPath();
        if (path.startsWith(folder) && (owner == null || folder.startsWith(folderOf(owner).toPath()))) {
          owner = project;
        }
      }
      // Any module may read a file that belongs to none of them.
      if (owner == null || "pom".equals(call(owner, "getPackaging"))) {
        for (Object project : projects) clear(project, true);
        return;
      }
      clear(owner, !path.startsWith(folderOf(owner).toPath().resolve("src/test")));
      for (Object project : MavenHooks.dependents(session, owner)) clear(project, true);
    }
  }

  private static void clear(Object project, boolean sourceToo) {
    File target = new File(folderOf(project), "target");
    for (String name : OF_TESTS) delete(new File(target, name));
    if (!sourceToo) return;
    for (String name : OF_SOURCE) delete(new File(target, name));
  }

  private static void delete(File file) {
    File[] inside = Files.isSymbolicLink(file.toPath()) ? null : file.listFiles();
    if (inside != null) {
      for (File inner : inside) delete(inner);
    }
    if (!file.delete() && file.isFile()) throw new IllegalStateException("cannot remove " + file);
  }
}
