import static mpi.MPI.*;

import java.nio.*;
import mpi.*;

/** The calls that the tour leaves out, on one rank. Given an argument, it is a spawned child, or it aborts. */
public class Rest extends Tour {
    static class Record extends Struct {
        final int[] fields = {
            addByte(), addByte(1), addChar(), addChar(1), addShort(), addShort(1), addInt(), addInt(1), addLong(), addLong(1),
            addDouble(), addDouble(1), addFloat(), addFloat(1), addData(INT), addData(INT, 1), addStruct(int2), addStruct(int2, 1),
            setOffset(96).addLong(),
        };

        Record() throws MPIException {}

        class Data extends Struct.Data {
            long last() { return getLong(96); }
            void setLast(long value) { putLong(96, value); }
        }

        @Override
        protected Data newData() { return new Data(); }
    }

    static void values() throws MPIException {
        Record record = new Record();
        ByteBuffer from = newByteBuffer(208), to = newByteBuffer(208);
        record.<Record.Data>getData(from, 1).setLast(7);
        world.sendRecv(from, 2, record.getType(), 0, 0, to, 2, record.getType(), 0, 0);
        Record.Data second = record.getData(to, 1);
        check(record.getExtent() == 104, record.fields[18] == 96, second.last() == 7, second.getBuffer().getLong(96) == 7);
        Datatype wide = Datatype.createResized(INT, 0, 12);
        check(wide.getExtent() == 12, wide.getTrueExtent() == 4, wide.getSize() == 1);
        FloatComplex small = FloatComplex.get(newFloatBuffer(2));
        DoubleComplex large = DoubleComplex.get(newDoubleBuffer(2));
        small.putReal(1);
        small.putImag(2);
        large.putReal(3);
        large.putImag(4);
        check(small.getReal() == 1, small.getBuffer().get(1) == 2, large.getReal() == 3, large.getBuffer().get(1) == 4);
        check(newCharBuffer(1).isDirect(), newShortBuffer(2).capacity() == 2, newLongBuffer(3).capacity() == 3);
        Count count = new Count(0);
        count.setCount(1L << 33);
        Status status = world.iBarrier().waitStatus();
        status.setElementsX(BYTE, count);
        check(status.getElementsX(BYTE).compareTo(count) == 0, getLibVersion().contains("Tutti"), !getProcessorName().isEmpty());
        check(getVersion().getSubVersion() == 0, wtick() > 0, wtime() <= wtime());
        pControl(1, null);
    }

    static void topologies() throws MPIException {
        int[] one = {1}, zero = {0};
        CartComm point = world.createCart(one, new boolean[] {false}, false);
        check(point.map(one, new boolean[1]) == 0, point.getTopo().getDimCount() == 1, point.getTopo().getCoord(0) == 0);
        GraphComm loop = world.createGraph(one, zero, false);
        check(point.shift(0, 1).getRankSource() == PROC_NULL, loop.map(one, zero) == 0);
        check(loop.getDims().getIndexCount() == 1, loop.getDims().getEdge(0) == 0);
        DistGraphNeighbors it = world.createDistGraph(zero, one, zero, new int[] {5}, INFO_NULL, false).getDistGraphNeighbors();
        check(it.getInDegree() == 1, it.getOutDegree() == 1, it.getDestination(0) == 0, it.getDestinationWeight(0) == 5);
    }

    static void epochs() throws MPIException {
        IntBuffer base = newIntBuffer(2);
        Win w = new Win(base, 2, 1, INFO_NULL, world), dynamic = new Win(INFO_NULL, world);
        w.lockAll(0);
        gives(200, 0, () -> { w.fetchAndOp(out, in, INT, 0, 0, SUM); w.flushLocal(0); });
        w.rAccumulate(out, 2, INT, 0, 0, 2, INT, SUM).waitFor();
        gives(202, 0, () -> w.rGetAccumulate(out, 2, INT, in, 2, INT, 0, 0, 2, INT, REPLACE).waitFor());
        gives(201, 0, () -> { w.compareAndSwap(newIntBuffer(1), out, in, INT, 0, 0); w.flushLocalAll(); });
        w.unlockAll();
        w.post(world.getGroup(), 0);
        w.start(world.getGroup(), 0);
        gives(200, 0, () -> { w.get(in, 2, INT, 0, 0, 2, INT); w.complete(); w.waitFor(); });
        dynamic.attach(base, 8);
        dynamic.detach(base);
        dynamic.setErrhandler(ERRORS_RETURN);
        fails(() -> dynamic.detach(base));
        dynamic.callErrhandler(ERR_OTHER);
        dynamic.free();
        w.free();
    }

    static void pointers() throws MPIException {
        File f = new File(world, "rest", MODE_CREATE | MODE_RDWR | MODE_DELETE_ON_CLOSE);
        Step[][] pairs = {
            {() -> f.write(out, 2, INT), () -> f.read(in, 2, INT)},
            {() -> f.writeAll(out, 2, INT), () -> f.readAll(in, 2, INT)},
            {() -> f.writeAt(1, out, 2, INT), () -> f.readAt(1, in, 2, INT)},
            {() -> f.writeShared(out, 2, INT), () -> f.readShared(in, 2, INT)},
            {() -> f.writeOrdered(out, 2, INT), () -> f.readAtAll(0, in, 2, INT)},
            {() -> f.iWrite(out, 2, INT).waitFor(), () -> f.iRead(in, 2, INT).waitFor()},
            {() -> f.iWriteAll(out, 2, INT).waitFor(), () -> f.iReadAll(in, 2, INT).waitFor()},
            {() -> f.iWriteAt(1, out, 2, INT).waitFor(), () -> f.iReadAtAll(1, in, 2, INT).waitFor()},
            {() -> f.iWriteAtAll(0, out, 2, INT).waitFor(), () -> f.iReadShared(in, 2, INT).waitFor()},
            {() -> f.iWriteShared(out, 2, INT).waitFor(), () -> { f.readOrderedBegin(in, 2, INT); f.readOrderedEnd(in); }},
            {() -> { f.writeAllBegin(out, 2, INT); f.writeAllEnd(out); }, () -> { f.readAtAllBegin(0, in, 2, INT); f.readAtAllEnd(in); }},
            {() -> { f.writeAtAllBegin(0, out, 2, INT); f.writeAtAllEnd(out); }, () -> f.read(in, 2, INT)},
            {() -> { f.writeOrderedBegin(out, 2, INT); f.writeOrderedEnd(out); }, () -> f.read(in, 2, INT)},
        };
        for (Step[] pair : pairs) gives(201, 0, () -> {
            f.setSize(0);
            f.setView(4, INT, INT, "native");
            pair[0].run();
            f.seek(0, SEEK_SET);
            f.seekShared(0, SEEK_SET);
            in.put(0, 0);
            pair[1].run();
        });
        f.preallocate(100);
        f.setAtomicity(true);
        f.callErrhandler(ERR_OTHER);
        check(f.getSize() == 100, f.getAtomicity(), f.getPositionShared() == 0, (f.getAMode() & MODE_RDWR) != 0, f.getTypeExtent(INT) == 1);
        check(f.getView().getDisp() == 4, !f.getView().getEType().isNull(), !f.getView().getFileType().isNull());
        f.close();
    }

    public static void main(String[] args) throws MPIException {
        Init(args);
        world = COMM_WORLD;
        world.setErrhandler(ERRORS_RETURN);
        if (args.length > 0 && args[0].equals("abort")) world.abort(7);
        if (args.length > 0) {
            Intercomm.getParent().disconnect();
        } else {
            String[] child = {"Rest", "child"};
            world.callErrhandler(ERR_OTHER);
            world.spawn("java", child, 1, INFO_NULL, 0, null).disconnect();
            world.spawnMultiple(new String[] {"java"}, new String[][] {child}, new int[] {1}, new Info[] {INFO_NULL}, 0, null).disconnect();
            values();
            topologies();
            epochs();
            pointers();
        }
        Finalize();
    }
}
