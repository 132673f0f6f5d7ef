package patchvet;

import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.lang.instrument.ClassFileTransformer;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.security.ProtectionDomain;
import java.util.regex.Pattern;

/**
 * Makes a few methods of Maven and Surefire call MavenHooks. Neither has a listener that can be
 * set from outside the POM, and no bytecode library is sure to be at hand. Each method is renamed,
 * and a new one without branches takes its place, so no existing code or offset changes.
 */
final class MethodWrapper implements ClassFileTransformer {
  // Instance methods with at most one object as parameter, and an object or nothing as result.
  private static final String ONE_OBJECT = "\\(L[^;]+;\\)";

  @Override
  public byte[] transform(
      ClassLoader loader, String name, Class<?> old, ProtectionDomain domain, byte[] bytes) {
    String methods = name == null || !name.startsWith("org/") ? null : methodsOf(name);
    try {
      return methods == null ? null : new ClassFile(bytes).wrap(Pattern.compile(methods));
    } catch (IOException impossible) {
      return null;
    }
  }

  private static String methodsOf(String name) {
    if (name.equals("org/apache/maven/DefaultMaven")) return "execute" + ONE_OBJECT + "L.*";
    if (name.endsWith("/report/TestSetRunListener")) return "test\\w+" + ONE_OBJECT + "V";
    // Before version 3, Surefire does not always say how its JVM exited.
    return name.contains("/cli/CommandLineUtils$") ? "call\\(\\)Ljava/lang/Integer;" : null;
  }

  private static final class ClassFile {
    private static final int PRIVATE = 0x2;
    private static final int VISIBILITY = 0x7;
    private static final int STATIC_BRIDGE_NATIVE_OR_ABSTRACT = 0x8 | 0x40 | 0x100 | 0x400;

    private final ByteBuffer in;
    private final ByteArrayOutputStream newConstants = new ByteArrayOutputStream();
    private final ByteArrayOutputStream newMethods = new ByteArrayOutputStream();
    private String[] strings;
    private int constants;
    private int self;

    ClassFile(byte[] bytes) {
      in = ByteBuffer.wrap(bytes.clone());
    }

    byte[] wrap(Pattern wanted) throws IOException {
      readConstants();
      int constantsEnd = at();
      self = in.getChar(constantsEnd + 2);
      skip(6);
      skip(2 * in.getChar());
      for (int fields = in.getChar(); fields > 0; fields--) skipMember();

      int countAt = at();
      int added = 0;
      for (int methods = in.getChar(); methods > 0; methods--) {
        int start = at();
        skipMember();
        String signature = strings[in.getChar(start + 2)] + strings[in.getChar(start + 4)];
        if ((in.getChar(start) & STATIC_BRIDGE_NATIVE_OR_ABSTRACT) == 0
            && wanted.matcher(signature).matches()) {
          wrapMethod(start);
          added++;
        }
      }
      in.putChar(8, (char) constants).putChar(countAt, (char) (in.getChar(countAt) + added));

      ByteArrayOutputStream out = new ByteArrayOutputStream();
      out.write(in.array(), 0, constantsEnd);
      newConstants.writeTo(out);
      out.write(in.array(), constantsEnd, at() - constantsEnd);
      newMethods.writeTo(out);
      out.write(in.array(), at(), in.remaining());
      return out.toByteArray();
    }

    // The numbers are the tags of JVMS 4.4.
    private void readConstants() {
      skip(8);
      constants = in.getChar();
      strings = new String[constants];
      for (int i = 1; i < constants; i++) {
        int tag = in.get();
        if (tag == 1) {
          int length = in.getChar();
          strings[i] = new String(in.array(), at(), length, StandardCharsets.UTF_8);
          skip(length);
        } else if (tag == 5 || tag == 6) {
          skip(8);
          i++;
        } else {
          skip(tag == 15 ? 3 : tag == 7 || tag == 8 || tag == 16 || tag >= 19 ? 2 : 4);
        }
      }
    }

    private void wrapMethod(int start) throws IOException {
      int access = in.getChar(start);
      int name = in.getChar(start + 2);
      int type = in.getChar(start + 4);
      int renamed = text(strings[name] + "$unwrapped");
      in.putChar(start, (char) (access & ~VISIBILITY | PRIVATE)).putChar(start + 2, (char) renamed);

      boolean hasParameter = !strings[type].startsWith("()");
      int label = constant(8, name);
      ByteArrayOutputStream code = new ByteArrayOutputStream();
      if (hasParameter) {
        code.write(0x2b); // aload_1
        callHook(code, "before", label);
      }
      code.write(0x2a); // aload_0
      if (hasParameter) code.write(0x2b);
      instruction(code, 0xb7, constant(10, self, constant(12, renamed, type))); // invokespecial
      if (strings[type].endsWith("V")) {
        code.write(0xb1); // return
      } else {
        code.write(0x59); // dup
        callHook(code, "after", label);
        code.write(0xb0); // areturn
      }

      DataOutputStream out = new DataOutputStream(newMethods);
      shorts(out, access, name, type, 1, text("Code"));
      out.writeInt(12 + code.size());
      shorts(out, 3, 2); // The stack's depth, and the local variables.
      out.writeInt(code.size());
      code.writeTo(out);
      shorts(out, 0, 0); // No handlers and no attributes.
    }

    private void callHook(ByteArrayOutputStream code, String hook, int label) throws IOException {
      int signature = constant(12, text(hook), text("(Ljava/lang/Object;Ljava/lang/String;)V"));
      int method = constant(10, constant(7, text("patchvet/MavenHooks")), signature);
      instruction(code, 0x13, label); // ldc_w
      instruction(code, 0xb8, method); // invokestatic
    }

    private int text(String text) throws IOException {
      newConstants.write(1);
      new DataOutputStream(newConstants).writeUTF(text);
      return constants++;
    }

    private int constant(int tag, int... parts) throws IOException {
      newConstants.write(tag);
      shorts(new DataOutputStream(newConstants), parts);
      return constants++;
    }

    private static void instruction(ByteArrayOutputStream code, int opcode, int operand)
        throws IOException {
      code.write(opcode);
      shorts(new DataOutputStream(code), operand);
    }

    private static void shorts(DataOutputStream out, int... values) throws IOException {
      for (int value : values) out.writeShort(value);
    }

    private void skipMember() {
      skip(6);
      for (int attributes = in.getChar(); attributes > 0; attributes--) {
        skip(2);
        skip(in.getInt());
      }
    }

    private int at() {
      return in.position();
    }

    // Since Java 9, ByteBuffer has a method of its own that Java 8 lacks.
    private void skip(int bytes) {
      ((java.nio.Buffer) in).position(at() + bytes);
    }
  }
}
