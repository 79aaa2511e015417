import static mpi.MPI.*;

import java.nio.*;
import java.util.*;
import mpi.*;

/** Calls the bindings on two ranks, and prints nothing unless a result is wrong. */
public class Tour {
    interface Step {
        void run() throws MPIException;
    }

    interface Start {
        Request start() throws MPIException;
    }

    static Intracomm world;
    static int rank, peer;
    static final IntBuffer in = newIntBuffer(2), out = newIntBuffer(2);
    static final int[] ONES = {1, 1}, STEPS = {0, 1};

    static void check(boolean... conditions) {
        for (int i = 0; i < conditions.length; i++) if (!conditions[i]) throw new AssertionError("condition " + i);
    }

    static void fails(Step step) {
        try {
            step.run();
        } catch (MPIException error) {
            check(error.getErrorClass() != 0, error.getErrorCode() != 0);
            return;
        }
        throw new AssertionError("no exception");
    }

    /** Rank r begins with {10r + 1, 10r + 2} in both buffers. The numbers are what `in` then begins with on each rank. */
    static void gives(int first, int second, Step step) throws MPIException {
        for (int i = 0; i < 2; i++) in.put(i, out.put(i, 10 * rank + i + 1).get(i));
        step.run();
        check(in.get(0) + in.get(1) * 100 == (rank == 0 ? first : second));
    }

    static void gives(int first, int second, Step blocking, Start nonblocking) throws MPIException {
        gives(first, second, blocking);
        gives(first, second, () -> nonblocking.start().waitFor());
    }

    static void collectives() throws MPIException {
        Intracomm w = world;
        Datatype t = INT;
        Datatype[] types = {t, t};
        int[] bytes = {0, 4}, crossed = {1, 0};
        gives(201, 1211, w::barrier, w::iBarrier);
        gives(1211, 1211, () -> w.bcast(in, 2, t, 1), () -> w.iBcast(in, 2, t, 1));
        gives(1101, 1211, () -> w.gather(out, 1, t, in, 1, t, 0), () -> w.iGather(out, 1, t, in, 1, t, 0));
        gives(1101, 1211, () -> w.gather(in, 1, t, 0), () -> w.iGather(in, 1, t, 0));
        gives(111, 1211, () -> w.gatherv(out, 1, t, in, ONES, crossed, t, 0), () -> w.iGatherv(out, 1, t, in, ONES, crossed, t, 0));
        gives(201, 1202, () -> w.scatter(out, 1, t, in, 1, t, 0), () -> w.iScatter(out, 1, t, in, 1, t, 0));
        gives(201, 1202, () -> w.scatter(in, 1, t, 0), () -> w.iScatter(in, 1, t, 0));
        gives(202, 1201, () -> w.scatterv(out, ONES, crossed, t, in, 1, t, 0), () -> w.iScatterv(out, ONES, crossed, t, in, 1, t, 0));
        if (rank == 0) {
            gives(1101, 0, () -> w.gatherv(in, ONES, STEPS, t, 0), () -> w.iGatherv(in, ONES, STEPS, t, 0));
            gives(201, 0, () -> w.scatterv(in, ONES, STEPS, t, 0), () -> w.iScatterv(in, ONES, STEPS, t, 0));
        } else {
            gives(0, 1211, () -> w.gatherv(in, 1, t, 0), () -> w.iGatherv(in, 1, t, 0));
            gives(0, 1202, () -> w.scatterv(in, 1, t, 0), () -> w.iScatterv(in, 1, t, 0));
        }
        gives(1101, 1101, () -> w.allGather(out, 1, t, in, 1, t), () -> w.iAllGather(out, 1, t, in, 1, t));
        gives(1201, 1201, () -> w.allGather(in, 1, t), () -> w.iAllGather(in, 1, t));
        gives(111, 111, () -> w.allGatherv(out, 1, t, in, ONES, crossed, t), () -> w.iAllGatherv(out, 1, t, in, ONES, crossed, t));
        gives(211, 211, () -> w.allGatherv(in, ONES, crossed, t), () -> w.iAllGatherv(in, ONES, crossed, t));
        gives(1101, 1202, () -> w.allToAll(out, 1, t, in, 1, t), () -> w.iAllToAll(out, 1, t, in, 1, t));
        gives(111, 212, () -> w.allToAllv(out, ONES, STEPS, t, in, ONES, crossed, t),
            () -> w.iAllToAllv(out, ONES, STEPS, t, in, ONES, crossed, t));
        gives(1101, 1202, () -> w.allToAllw(out, ONES, bytes, types, in, ONES, bytes, types),
            () -> w.iAllToAllw(out, ONES, bytes, types, in, ONES, bytes, types));
        gives(1412, 1211, () -> w.reduce(out, in, 2, t, SUM, 0), () -> w.iReduce(out, in, 2, t, SUM, 0));
        gives(1412, 1211, () -> w.reduce(in, 2, t, SUM, 0), () -> w.iReduce(in, 2, t, SUM, 0));
        gives(1412, 1412, () -> w.allReduce(out, in, 2, t, SUM), () -> w.iAllReduce(out, in, 2, t, SUM));
        gives(1412, 1412, () -> w.allReduce(in, 2, t, SUM), () -> w.iAllReduce(in, 2, t, SUM));
        gives(212, 1214, () -> w.reduceScatter(out, in, ONES, t, SUM), () -> w.iReduceScatter(out, in, ONES, t, SUM));
        gives(212, 1214, () -> w.reduceScatter(in, ONES, t, SUM), () -> w.iReduceScatter(in, ONES, t, SUM));
        gives(212, 1214, () -> w.reduceScatterBlock(out, in, 1, t, SUM), () -> w.iReduceScatterBlock(out, in, 1, t, SUM));
        gives(212, 1214, () -> w.reduceScatterBlock(in, 1, t, SUM), () -> w.iReduceScatterBlock(in, 1, t, SUM));
        gives(201, 1412, () -> w.scan(out, in, 2, t, SUM), () -> w.iScan(out, in, 2, t, SUM));
        gives(201, 1412, () -> w.scan(in, 2, t, SUM), () -> w.iScan(in, 2, t, SUM));
        gives(201, 201, () -> w.exScan(out, in, 2, t, SUM), () -> w.iExScan(out, in, 2, t, SUM));
        gives(201, 201, () -> w.exScan(in, 2, t, SUM), () -> w.iExScan(in, 2, t, SUM));
        gives(402, 2422, () -> Comm.reduceLocal(out, in, 2, t, SUM));
        Op difference = new Op(new UserFunction() {
            @Override
            public void call(Object left, Object right, int count, Datatype type) {
                for (int i = 0; i < count; i++) ((int[]) right)[i] -= ((int[]) left)[i];
            }
        }, false);
        int[] value = {7 * rank + 1};
        w.allReduce(value, 1, t, difference);
        check(value[0] == 7, !difference.isCommutative());
        difference.free();
        check(difference.isNull());
    }

    static void messages() throws MPIException {
        Intracomm w = world;
        attachBuffer(new byte[1000]);
        Step[] sends = {
            () -> w.send(out, 2, INT, peer, 3), () -> w.sSend(out, 2, INT, peer, 3),
            () -> w.bSend(out, 2, INT, peer, 3), () -> w.rSend(out, 2, INT, peer, 3),
            () -> w.iSend(out, 2, INT, peer, 3).waitFor(), () -> Request.waitAny(new Request[] {w.isSend(out, 2, INT, peer, 3)}),
            () -> Request.waitSome(new Request[] {w.ibSend(out, 2, INT, peer, 3)}),
            () -> Request.waitAllStatus(new Request[] {w.irSend(out, 2, INT, peer, 3)}),
            () -> once(w.sendInit(out, 2, INT, peer, 3)), () -> once(w.sSendInit(out, 2, INT, peer, 3)),
            () -> once(w.bSendInit(out, 2, INT, peer, 3)), () -> once(w.rSendInit(out, 2, INT, peer, 3)),
        };
        for (Step send : sends) gives(1211, 201, () -> {
            Prequest receive = w.recvInit(in, 2, INT, ANY_SOURCE, ANY_TAG);
            Prequest.startAll(new Prequest[] {receive});
            w.barrier();
            send.run();
            Status status = receive.waitStatus();
            check(status.getSource() == peer, status.getTag() == 3, status.getCount(INT) == 2, status.getElements(INT) == 2);
            receive.free();
        });
        check(detachBuffer().length == 1000);
        gives(1211, 201, () -> w.sendRecv(out, 2, INT, peer, 0, in, 2, INT, peer, 0));
        gives(1211, 201, () -> w.sendRecvReplace(in, 2, INT, peer, 0, peer, 0));
        Message message = new Message();
        for (int tag = 0; tag < 3; tag++) w.send(new double[] {tag}, 1, DOUBLE, peer, tag);
        double[] found = {-1};
        check(w.probe(peer, 2).getElementsX(DOUBLE).equals(new Count(1)), w.iProbe(peer, 1) != null, w.iProbe(peer, 9) == null);
        check(message.mProbe(peer, 1, w).getTag() == 1, !message.isNoProc(), message.mRecv(found, 1, DOUBLE) != null, found[0] == 1);
        check(message.imProbe(peer, 2, w) != null, message.imRecv(newDoubleBuffer(1), 1, DOUBLE).waitStatus().getTag() == 2);
        check(message.isNull(), w.recv(found, 1, DOUBLE, peer, 0).getError() == 0, found[0] == 0);
        Request never = w.iRecv(in, 1, INT, peer, 99);
        Request[] all = {never};
        check(!never.test(), never.testStatus() == null, never.getStatus() == null, !Request.testAll(all));
        check(Request.testAny(all) == UNDEFINED, Request.testAnyStatus(all) == null, Request.testAllStatus(all) == null);
        check(Request.testSome(all).length == 0, Request.testSomeStatus(all).length == 0);
        never.cancel();
        Status status = Request.waitAnyStatus(all);
        check(status.isCancelled(), status.getIndex() == 0, never.isNull());
        status.setCancelled(false);
        status.setElements(INT, 4);
        check(!status.isCancelled(), status.getCount(INT) == 4, Request.waitSomeStatus(new Request[] {w.iBarrier()}).length == 1);
        fails(() -> w.send(new int[1], 2, INT, peer, 0));
        fails(() -> w.allGather(out, 2, INT, in, 2, INT));
    }

    static void once(Prequest request) throws MPIException {
        request.start();
        Request.waitAll(new Request[] {request});
        request.free();
    }

    static void communicators() throws MPIException {
        Group all = world.getGroup(), first = all.incl(new int[] {0}), second = all.excl(new int[] {0});
        int[][] range = {{0, 0, 1}};
        check(all.getRank() == rank, Group.compare(all.rangeIncl(range), first) == IDENT, all.rangeExcl(range).getSize() == 1);
        check(Group.union(first, second).getSize() == 2, Group.intersection(first, second).getSize() == 0);
        check(Group.translateRanks(Group.difference(all, first), new int[] {0}, all)[0] == 1);
        check(world.create(first).isNull() == (rank == 1), world.createGroup(all, 0).getSize() == 2);
        Info info = new Info();
        info.set("key", "value");
        check(info.dup().get("key").equals("value"), info.clone().getKey(0).equals("key"));
        info.delete("key");
        Intracomm host = world.splitType(Comm.TYPE_SHARED, -rank, info);
        check(info.size() == 0, host.getRank() == peer % host.getSize());
        Intracomm copy = world.iDup();
        copy.getRequest().waitFor();
        copy.setName("copy");
        copy.setInfo(info);
        int key = Comm.createKeyval();
        copy.setAttr(key, "value");
        check(copy.getName().equals("copy"), copy.getAttr(key).equals("value"), Comm.compare(copy, world.dupWithInfo(info)) == CONGRUENT);
        copy.deleteAttr(key);
        check(copy.getAttr(key) == null, !copy.getInfo().isNull(), copy.getErrhandler() != null);
        Comm.freeKeyval(key);
        copy.free();
        fails(copy::barrier);
        Intracomm alone = world.split(rank, 0);
        Intercomm across = world.createIntercomm(alone, 0, peer, 0);
        check(across.isInter(), across.dup().getRemoteSize() == 1, across.getRemoteGroup().getSize() == 1);
        check(across.merge(rank == 0).getRank() == peer, Intercomm.getParent().isNull());
        long[] job = {ProcessHandle.current().pid()};
        world.bcast(job, 1, LONG, 0);
        String service = "tour " + job[0], port = rank == 0 ? Intracomm.openPort() : null;
        if (rank == 0) Intracomm.publishName(service, port);
        world.barrier();
        (rank == 0 ? alone.accept(port, 0) : alone.connect(Intracomm.lookupName(service), 0)).disconnect();
        if (rank == 0) Intracomm.unpublishName(service, port);
        if (rank == 0) Intracomm.closePort(port);

        int[] dimensions = {0};
        CartComm.createDims(2, dimensions);
        CartComm line = world.createCart(dimensions, new boolean[] {true}, false).dup();
        check(line.getTopology() == CART, line.getTopo().getDim(0) == 2, line.getTopo().getPeriod(0), line.getCoords(1)[0] == 1);
        check(line.shift(0, 1).getRankDest() == peer, line.getRank(new int[] {3}) == 1, line.sub(new boolean[] {true}).getSize() == 2);
        GraphComm pair = world.createGraph(new int[] {1, 2}, new int[] {1, 0}, false);
        check(pair.getNeighbors(rank)[0] == peer, pair.getDims().getEdgeCount() == 2, pair.getDims().getIndex(1) == 2);
        int[] other = {peer}, one = {1}, zero = {0};
        GraphComm g = world.createDistGraphAdjacent(other, one, other, one, info, false);
        check(g.getDistGraphNeighbors().isWeighted(), g.getDistGraphNeighbors().getSourceWeight(0) == 1);
        check(world.createDistGraph(new int[] {rank}, one, other, info, false).getDistGraphNeighbors().getSource(0) == peer);
        gives(211, 1201, () -> g.neighborAllGather(out, 1, INT, in, 1, INT), () -> g.iNeighborAllGather(out, 1, INT, in, 1, INT));
        gives(211, 1201, () -> g.neighborAllToAll(out, 1, INT, in, 1, INT), () -> g.iNeighborAllToAll(out, 1, INT, in, 1, INT));
        gives(1101, 111, () -> g.neighborAllGatherv(out, 1, INT, in, one, one, INT), () -> g.iNeighborAllGatherv(out, 1, INT, in, one, one, INT));
        gives(212, 1202, () -> g.neighborAllToAllv(out, one, one, INT, in, one, zero, INT),
            () -> g.iNeighborAllToAllv(out, one, one, INT, in, one, zero, INT));
        info.free();
    }

    static void datatypes() throws MPIException {
        int[] places = {0, 2}, bytes = {0, 8};
        Datatype[] alike = {
            Datatype.createVector(2, 1, 2, INT), Datatype.createHVector(2, 1, 8, INT), Datatype.createIndexed(ONES, places, INT),
            Datatype.createHIndexed(ONES, bytes, INT), Datatype.createStruct(ONES, bytes, new Datatype[] {INT, INT}).dup(),
            Datatype.createContiguous(2, Datatype.createResized(INT, 0, 8)),
        };
        for (Datatype type : alike) {
            type.commit();
            byte[] packed = new byte[world.packSize(1, type)];
            int[] found = new int[2];
            check(world.pack(new int[] {5, 6, 7, 8}, 1, type, packed, 0) == 8, world.unpack(packed, 0, found, 2, INT) == 8);
            check(Arrays.equals(found, new int[] {5, 7}), type.getLb() == 0, type.getTrueLb() == 0);
            type.free();
            fails(type::commit);
        }
        ByteBuffer pair = newByteBuffer(16);
        DoubleInt.Data view = doubleInt.getData(pair);
        view.putValue(rank + 0.5);
        view.putIndex(rank);
        world.allReduce(pair, 1, DOUBLE_INT, MAXLOC);
        check(view.getValue() == 1.5, view.getIndex() == 1);
        double[] complex = {rank, 1};
        world.allReduce(complex, 1, DOUBLE_COMPLEX, PROD);
        check(DoubleComplex.get(complex).getReal() == -1, DoubleComplex.get(complex).getImag() == 1);
        int[] numbers = {rank, rank};
        world.bcast(slice(numbers, 1), 1, INT, 1);
        check(numbers[0] == rank, numbers[1] == 1);
    }

    static void windows() throws MPIException {
        IntBuffer base = newIntBuffer(2);
        Win window = new Win(base, 2, 1, INFO_NULL, world);
        gives(201, 1211, () -> {
            window.fence(0);
            window.put(out, 2, INT, peer, 0, 2, INT);
            window.fence(MODE_NOSUCCEED);
            check(base.get(1) == 10 * peer + 2);
            world.barrier();
            window.lock(LOCK_EXCLUSIVE, peer, 0);
            window.accumulate(out, 2, INT, peer, 0, 2, INT, SUM);
            window.flush(peer);
            window.rGet(in, 2, INT, peer, 0, 2, INT).waitFor();
            check(in.get(0) == 20 * rank + 2);
            window.rPut(out, 2, INT, peer, 0, 2, INT).waitFor();
            window.flushAll();
            window.getAccumulate(out, 2, INT, in, 2, INT, peer, 0, 2, INT, NO_OP);
            window.unlock(peer);
        });
        window.setName("window");
        check(window.getName().equals("window"), window.getGroup().getSize() == 2);
        window.free();
        fails(() -> window.fence(0));
    }

    static void files() throws MPIException {
        File file = new File(world, "numbers", MODE_CREATE | MODE_RDWR);
        file.setView(0, INT, INT, "native");
        gives(1211, 201, () -> {
            file.writeAtAll(2 * rank, out, 2, INT);
            file.sync();
            world.barrier();
            file.iReadAt(2 * peer, in, 2, INT).waitFor();
        });
        gives(201, 1211, () -> file.readOrdered(in, 2, INT));
        file.seek(1, SEEK_SET);
        gives(1102, 1102, () -> {
            file.readAllBegin(in, 2, INT);
            file.readAllEnd(in);
        });
        check(file.getSize() == 16, file.getPosition() == 3, file.getByteOffset(3) == 12, file.getView().getDataRep().equals("native"));
        file.close();
        if (rank == 0) File.delete("numbers");
    }

    public static void main(String[] args) throws MPIException, InterruptedException {
        check(!isInitialized(), InitThread(args, THREAD_MULTIPLE) == queryThread(), isThreadMain(), getVersion().getVersion() == 5);
        world = COMM_WORLD;
        world.setErrhandler(ERRORS_RETURN);
        rank = world.getRank();
        peer = 1 - rank;
        collectives();
        messages();
        communicators();
        datatypes();
        windows();
        files();
        // This thread allocates from the pool, and ends after MPI has.
        java.util.concurrent.Phaser step = new java.util.concurrent.Phaser(2);
        Thread late = new Thread(() -> {
            try {
                new Win(64, 1, INFO_NULL, COMM_SELF, newIntBuffer(64), Win.FLAVOR_PRIVATE).free();
            } catch (MPIException error) {
                error.printStackTrace();
            }
            step.arriveAndAwaitAdvance();
            step.arriveAndAwaitAdvance();
        });
        late.start();
        step.arriveAndAwaitAdvance();
        Finalize();
        step.arriveAndAwaitAdvance();
        late.join();
        check(isFinalized());
    }
}
