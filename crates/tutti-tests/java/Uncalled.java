import java.io.*;
import java.lang.invoke.MethodType;
import java.lang.reflect.*;
import java.util.*;
import java.util.jar.JarFile;
import java.util.regex.Pattern;
import java.util.spi.ToolProvider;

/** Prints each method and constructor of mpi.jar that programs can call, and that no class in this folder does. */
public class Uncalled {
    static List<Executable> members(Class<?> type) {
        List<Executable> members = new ArrayList<>(List.of(type.getDeclaredMethods()));
        members.addAll(List.of(type.getDeclaredConstructors()));
        return members;
    }

    /** As in a class file. */
    static String signature(Executable member) {
        Class<?> result = member instanceof Method ? ((Method) member).getReturnType() : void.class;
        String name = member instanceof Method ? member.getName() : "\"<init>\"";
        return name + ":" + MethodType.methodType(result, member.getParameterTypes()).toMethodDescriptorString();
    }

    static Class<?> load(String name) throws ClassNotFoundException {
        return Class.forName(name.replace('/', '.'), false, Uncalled.class.getClassLoader());
    }

    public static void main(String[] args) throws Exception {
        Set<Executable> left = new HashSet<>();
        for (var entry : Collections.list(new JarFile(args[0]).entries())) {
            if (!entry.getName().endsWith(".class")) continue;
            for (Executable member : members(load(entry.getName().replace(".class", ""))))
                if (isCallable(member)) left.add(member);
        }
        if (left.size() < 400) throw new AssertionError("only " + left.size() + " methods were found");
        for (String file : new File(".").list((folder, name) -> name.endsWith(".class"))) {
            StringWriter text = new StringWriter();
            ToolProvider.findFirst("javap").get().run(new PrintWriter(text), new PrintWriter(System.err), "-v", file);
            var call = Pattern.compile("Methodref .*// ([\\w/$]+)\\.(\\S+)").matcher(text.toString());
            while (call.find())
                for (Class<?> type = load(call.group(1)); type != null; type = type.getSuperclass()) {
                    var callee = members(type).stream().filter(it -> !it.isSynthetic() && signature(it).equals(call.group(2))).findAny();
                    if (callee.isPresent()) {
                        left.remove(callee.get());
                        break;
                    }
                }
        }
        left.stream().map(Object::toString).sorted().forEach(System.out::println);
    }

    /** A constructor with no parameter of its own is one that the compiler has added. */
    static boolean isCallable(Executable member) {
        Class<?> owner = member.getDeclaringClass();
        boolean isDefault = member instanceof Constructor && member.getParameterCount() == (owner.isMemberClass() ? 1 : 0);
        boolean isVisible = (owner.getModifiers() & (Modifier.PUBLIC | Modifier.ABSTRACT)) != 0;
        int modifiers = member.getModifiers();
        return isVisible && Modifier.isPublic(modifiers) && !Modifier.isAbstract(modifiers) && !member.isSynthetic() && !isDefault;
    }
}
