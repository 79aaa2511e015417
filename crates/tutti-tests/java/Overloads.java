import static mpi.MPI.*;

import java.nio.*;
import mpi.*;

/** The other forms of calls that the tour makes, on one rank. */
public class Overloads extends Rest {
    static void slices() {
        check(slice(new byte[] {1, 2}, 1).get(0) == 2, slice(newByteBuffer(2).put(1, (byte) 2), 1).get(0) == 2);
        check(slice(new char[] {1, 2}, 1).get(0) == 2, slice(newCharBuffer(2).put(1, (char) 2), 1).get(0) == 2);
        check(slice(new short[] {1, 2}, 1).get(0) == 2, slice(newShortBuffer(2).put(1, (short) 2), 1).get(0) == 2);
        check(slice(new long[] {1, 2}, 1).get(0) == 2, slice(newLongBuffer(2).put(1, 2), 1).get(0) == 2);
        check(slice(new float[] {1, 2}, 1).get(0) == 2, slice(newFloatBuffer(2).put(1, 2), 1).get(0) == 2);
        check(slice(new double[] {1, 2}, 1).get(0) == 2, slice(newDoubleBuffer(2).put(1, 2), 1).get(0) == 2);
        check(slice(newIntBuffer(2).put(1, 2), 1).get(0) == 2);
    }

    static void complexNumbers() {
        float[] floats = {1, 2, 3, 4};
        double[] doubles = {1, 2, 3, 4};
        ByteBuffer small = newByteBuffer(16), large = newByteBuffer(32);
        FloatBuffer smallView = small.asFloatBuffer().put(floats);
        DoubleBuffer largeView = large.asDoubleBuffer().put(doubles);
        check(FloatComplex.get(floats).getImag() == 2, FloatComplex.get(floats, 1).getImag() == 4);
        check(FloatComplex.get(small).getImag() == 2, FloatComplex.get(small, 1).getImag() == 4, FloatComplex.get(smallView, 1).getReal() == 3);
        check(DoubleComplex.get(large).getImag() == 2, DoubleComplex.get(large, 1).getImag() == 4);
        check(DoubleComplex.get(doubles, 1).getReal() == 3, DoubleComplex.get(largeView, 1).getReal() == 3);
    }

    /** The larger of two pairs wins, so the library and the view must agree on where the fields are. */
    static void pairs() throws MPIException {
        byte[] larger = new byte[16], result = new byte[16];
        ShortInt.Data shorts = shortInt.getData(larger), shortResult = shortInt.getData(result, 0);
        shorts.putValue((short) 1);
        shorts.putIndex(2);
        Comm.reduceLocal(larger, result, 1, SHORT_INT, MAXLOC);
        check(shortResult.getValue() == 1, shortResult.getIndex() == 2);
        Int2.Data ints = int2.getData(larger), intResult = int2.getData(result);
        ints.putValue(Integer.MAX_VALUE);
        ints.putIndex(3);
        Comm.reduceLocal(larger, result, 1, INT2, MAXLOC);
        check(intResult.getValue() == Integer.MAX_VALUE, intResult.getIndex() == 3);
        LongInt.Data longs = longInt.getData(larger), longResult = longInt.getData(result);
        longs.putValue(1L << 62);
        longs.putIndex(4);
        Comm.reduceLocal(larger, result, 1, LONG_INT, MAXLOC);
        check(longResult.getValue() == 1L << 62, longResult.getIndex() == 4);
        FloatInt.Data floats = floatInt.getData(larger), floatResult = floatInt.getData(result);
        floats.putValue(0.5f);
        floats.putIndex(5);
        Comm.reduceLocal(larger, result, 1, FLOAT_INT, MAXLOC);
        check(floatResult.getValue() == 0.5f, floatResult.getIndex() == 5);
    }

    static void areCopies(Comm original, Comm... copies) throws MPIException {
        for (Comm copy : copies) {
            if (copy.getRequest() != null) copy.getRequest().waitFor();
            check(Comm.compare(original, copy) == CONGRUENT, copy.getTopology() == original.getTopology());
            copy.free();
        }
    }

    static void copies(Info info, Intercomm across) throws MPIException {
        int[] one = {1}, zero = {0};
        Comm plain = world;
        CartComm point = world.createCart(one, new boolean[1], false);
        GraphComm loop = world.createDistGraphAdjacent(zero, zero, info, false);
        areCopies(plain, plain.clone(), plain.dup(), plain.dupWithInfo(info), plain.iDup(), world.clone(), world.dup());
        areCopies(point, point.clone(), point.dupWithInfo(info), point.iDup());
        areCopies(loop, loop.clone(), loop.dup(), loop.dupWithInfo(info), loop.iDup());
        areCopies(across, across.clone(), across.dupWithInfo(info), across.iDup());
    }

    static Intercomm portsAndChild(Info info) throws MPIException {
        String port = Intracomm.openPort(info), service = "overloads " + ProcessHandle.current().pid();
        Intracomm.publishName(service, info, port);
        check(Intracomm.lookupName(service, info).equals(port));
        Intracomm.unpublishName(service, info, port);
        Intracomm.closePort(port);
        fails(() -> world.accept(port, info, 0));
        fails(() -> world.connect(port, info, 0));
        return world.spawn("java", new String[] {"Overloads", "child"}, 1, info, 0, null);
    }

    static void attributes(Info info) throws MPIException {
        Datatype type = INT.clone();
        Win w = new Win(newIntBuffer(1), 1, 1, info, world);
        int typeKey = Datatype.createKeyval(), windowKey = Win.createKeyval();
        type.setName("type");
        type.setAttr(typeKey, 1);
        w.setAttr(windowKey, 2);
        check(type.getName().equals("type"), type.getAttr(typeKey).equals(1), w.getAttr(windowKey).equals(2));
        type.deleteAttr(typeKey);
        w.deleteAttr(windowKey);
        check(type.getAttr(typeKey) == null, w.getAttr(windowKey) == null);
        Datatype.freeKeyval(typeKey);
        Win.freeKeyval(windowKey);
        w.setInfo(info);
        w.sync();
        Group group = w.getGroup();
        w.post(group, 0);
        check(!w.test(), !w.getInfo().isNull(), w.getErrhandler() != null);
        w.start(group, 0);
        w.complete();
        check(w.test());
        group.free();
        check(group.isNull());
        w.free();
    }

    static void files(Info info) throws MPIException {
        File f = new File(world, "overloads", MODE_CREATE | MODE_RDWR, info);
        f.setErrhandler(ERRORS_RETURN);
        f.setInfo(info);
        f.setView(8, INT, INT, "native", info);
        check(f.getView().getDisp() == new FileView(8, INT, INT, "native").getDisp());
        check(f.getErrhandler() != null, f.getGroup().getSize() == 1, !f.getInfo().isNull());
        f.close();
        File.delete("overloads", info);
        fails(() -> File.delete("overloads", info));
    }

    static void others() throws MPIException {
        Request send = world.iSend(out.put(0, 9), 1, INT, 0, 0);
        send.free();
        world.recv(in, 1, INT, 0, 0);
        check(send.isNull(), in.get(0) == 9, new Count(3).getCount() == 3, new Count(3).hashCode() == new Count(3).hashCode());
        UserFunction adder = new UserFunction() {
            @Override
            public void call(Object left, Object right, int count, Datatype type) {
                ((int[]) right)[0] += ((int[]) left)[0];
            }
        };
        ByteBuffer sum = newByteBuffer(4).putInt(0, 1);
        int[] other = {2};
        adder.call(sum, sum, 1, INT);
        adder.call(other, other, 1, INT);
        check(sum.getInt(0) == 2, other[0] == 4);
        check(new MPIException("why").getMessage().equals("why"), new MPIException(new Error()).getErrorClass() == ERR_OTHER);
    }

    public static void main(String[] args) throws MPIException {
        Init(args);
        world = COMM_WORLD;
        world.setErrhandler(ERRORS_RETURN);
        Info info = new Info();
        Intercomm across = args.length > 0 ? Intercomm.getParent() : portsAndChild(info);
        copies(info, across);
        across.disconnect();
        if (args.length == 0) {
            slices();
            complexNumbers();
            pairs();
            attributes(info);
            files(info);
            others();
        }
        Finalize();
    }
}
