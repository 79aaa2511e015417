import static mpi.MPI.*;

import java.lang.ref.WeakReference;
import java.nio.*;
import java.util.Arrays;
import mpi.*;

/** The less usual uses of reductions, requests and buffers, on two ranks. It prints nothing unless one is wrong. */
public class Corners extends Tour {
    static void failsWith(int errorClass, String part, Step step) {
        try {
            step.run();
        } catch (MPIException error) {
            check(error.getErrorClass() == errorClass, error.getMessage().contains(part));
            return;
        }
        throw new AssertionError("no exception");
    }

    static Op adding(Datatype expected) {
        return new Op(new UserFunction() {
            @Override
            public void call(Object left, Object right, int count, Datatype type) {
                check(type == expected);
                for (int i = 0; i < ((int[]) right).length; i++) ((int[]) right)[i] += ((int[]) left)[i];
            }
        }, true);
    }

    static void reductions() throws MPIException {
        Op add = adding(INT);
        gives(1412, 1412, () -> world.allReduce(out, in, 2, INT, add));
        gives(1412, 1412, () -> {
            if (rank == 1) world.barrier();
            Request request = otherWorld.iAllReduce(out, in, 2, INT, add);
            add.free();
            if (rank == 0) world.barrier();
            request.waitFor();
        });
        failsWith(ERR_OP, "MPI_OP_NULL", () -> world.allReduce(out, in, 2, INT, add));
        Op unused = adding(INT);
        unused.free();
        failsWith(ERR_OP, "MPI_OP_NULL", () -> Comm.reduceLocal(out, in, 2, INT, unused));

        Datatype far = Datatype.createIndexed(new int[] {1}, new int[] {100}, INT);
        Op addFar = adding(far);
        int[] values = new int[101];
        Arrays.fill(values, 3);
        failsWith(ERR_TYPE, "not committed", () -> world.allReduce(values, 1, far, addFar));
        far.commit();
        world.allReduce(values, 1, far, addFar);
        check(values[99] == 3, values[100] == 6);

        MPIException own = new MPIException("the function's own");
        Op throwing = new Op(new UserFunction() {
            @Override
            public void call(Object left, Object right, int count, Datatype type) throws MPIException {
                throw own;
            }
        }, true);
        failsWith(ERR_OTHER, own.getMessage(), () -> Comm.reduceLocal(out, in, 2, INT, throwing));

        int[] many = new int[300_000];
        Arrays.fill(many, 1);
        world.allReduce(many, many.length, INT, adding(INT));
        boolean[] flags = {rank == 0};
        world.allReduce(flags, 1, BOOLEAN, BOR);
        check(many[299_999] == 2, flags[0]);
    }

    static void requests() throws MPIException {
        Request request = world.iBarrier();
        request.waitFor();
        request.free();
        Prequest persistent = world.recvInit(in, 1, INT, peer, 0);
        persistent.free();
        persistent.free();
        REQUEST_NULL.free();
        check(request.isNull(), persistent.isNull());
    }

    static void buffers() throws MPIException {
        Datatype backwards = Datatype.createVector(3, 1, -1, INT);
        backwards.commit();
        int[] array = {1, 2, 3};
        for (IntBuffer last : new IntBuffer[] {slice(array, 2), slice(slice(newIntBuffer(3).put(array), 1), 1)}) {
            int[] reversed = new int[3];
            COMM_SELF.sendRecv(last, 1, backwards, 0, 0, reversed, 3, INT, 0, 0);
            COMM_SELF.sendRecv(new int[] {7, 8, 9}, 3, INT, 0, 0, last, 1, backwards, 0, 0);
            check(Arrays.equals(reversed, new int[] {3, 2, 1}), last.get(0) == 7);
        }
        check(array[0] == 9);
        failsWith(ERR_BUFFER, "before", () -> COMM_SELF.send(slice(array, 1), 1, backwards, 0, 0));
        failsWith(ERR_BUFFER, "before", () -> COMM_SELF.send(slice(newIntBuffer(3), 1), 1, backwards, 0, 0));

        // The function runs during the call, and stands for a thread that writes to a gap in the receiving datatype.
        Datatype ends = Datatype.createVector(2, 1, 2, INT);
        ends.commit();
        int[] gapped = {1, 0, 1};
        Comm.reduceLocal(new int[] {4, 0, 5}, gapped, 1, ends, new Op(new UserFunction() {
            @Override
            public void call(ByteBuffer left, ByteBuffer right, int count, Datatype type) {
                gapped[1] = 77;
                right.put(left);
            }
        }, true));
        check(Arrays.equals(gapped, new int[] {4, 77, 5}));

        byte[] packed = new byte[12];
        check(world.pack(array, 2, INT, packed, 4) == 12, world.unpack(packed, 8, gapped, 1, INT) == 12, gapped[0] == 8);
        failsWith(ERR_TRUNCATE, "8 bytes", () -> world.pack(array, 2, INT, packed, 8));
    }

    static void ignoredArguments() throws MPIException {
        gives(201, 201, () -> world.exScan(out, rank == 0 ? null : in, 2, INT, SUM));
        Win window = new Win(out, 2, 1, INFO_NULL, world);
        gives(201, 201, () -> {
            window.fence(0);
            window.getAccumulate(null, 77, null, in, 2, INT, 0, 0, 2, INT, NO_OP);
            window.fence(0);
        });
        window.free();
    }

    static void nothingIsKeptForEver() throws MPIException {
        int key = Comm.createKeyval();
        Object value = new Object();
        Intracomm first = COMM_SELF.dup();
        first.setAttr(key, value);
        Intracomm second = first.dup();
        first.free();
        check(second.getAttr(key) == value);
        second.free();

        Win window = new Win(out, 2, 1, INFO_NULL, COMM_SELF);
        IntBuffer origin = newIntBuffer(1);
        window.lockAll(0);
        window.put(origin, 1, INT, 0, 0, 1, INT);
        window.flush(0);
        IntBuffer sent = newIntBuffer(1);
        COMM_SELF.iSend(sent, 1, INT, PROC_NULL, 0).free();

        WeakReference<?>[] gone = {new WeakReference<>(value), new WeakReference<>(origin), new WeakReference<>(sent)};
        value = origin = sent = null;
        System.gc();
        check(gone[0].get() == null, gone[1].get() == null, gone[2].get() == null);
        window.unlockAll();
        window.free();
    }

    static Intracomm otherWorld;

    public static void main(String[] args) throws MPIException {
        Init(args);
        world = COMM_WORLD;
        otherWorld = world.dup();
        rank = (Integer) viaReflection("getRank");
        peer = 1 - rank;
        reductions();
        requests();
        buffers();
        ignoredArguments();
        nothingIsKeptForEver();
        failsWith(ERR_RANK, "77", () -> world.send(out, 1, INT, 77, 0));
        failsWith(ERR_RANK, "99", () -> world.send(out, 1, INT, 99, 0));
        Finalize();
    }

    /** As other languages of the JVM call methods. */
    static Object viaReflection(String name) {
        try {
            return Comm.class.getMethod(name).invoke(world);
        } catch (ReflectiveOperationException cause) {
            throw new AssertionError(cause);
        }
    }
}
