package mpi;

import java.util.Arrays;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;

/** An operation that is under way. Its buffers cannot be collected until it is complete. */
public class Request extends Handle implements Freeable {
    /** A request that is freed while active stays here, since nobody will learn of its end. */
    private static final Set<Request> PENDING = ConcurrentHashMap.newKeySet();
    private final Object[] arguments;

    Request(long handle, Object[] arguments) {
        super(handle);
        this.arguments = arguments;
        if (!isNull()) PENDING.add(this);
    }

    /** Lets go of what the operation needed. */
    private void forget() throws MPIException {
        if (PENDING.remove(this)) Reduction.closeAll(arguments);
    }

    /** Calls a function on an array of requests, which may complete some. */
    static void complete(String name, Request[] requests, Object... results) throws MPIException {
        long[] handles = Arrays.stream(requests).mapToLong(request -> request.handle).toArray();
        try {
            Native.call(name, Native.append(new Object[] {handles.length, handles}, results));
        } finally {
            for (int i = 0; i < handles.length; i++) {
                requests[i].handle = handles[i];
            }
            for (Request request : requests) {
                if (request.isNull()) request.forget();
            }
        }
    }

    /** The status of a request that has completed, or null if none has. */
    private static Status any(boolean waits, Request... requests) throws MPIException {
        Status status = new Status();
        int[] index = {0}, flag = {1};
        if (waits) complete("Waitany", requests, index, status.data);
        else complete("Testany", requests, index, flag, status.data);
        status.index = index[0];
        return flag[0] != 0 ? status : null;
    }

    private static Status[] all(boolean waits, Request[] requests) throws MPIException {
        int[] data = new int[requests.length * Constants.F_STATUS_SIZE], flag = {1};
        if (waits) complete("Waitall", requests, (Object) data);
        else complete("Testall", requests, flag, data);
        return flag[0] != 0 ? statuses(data, IntStream.range(0, requests.length).toArray()) : null;
    }

    private static Status[] some(String name, Request[] requests) throws MPIException {
        int[] data = new int[requests.length * Constants.F_STATUS_SIZE], count = {0},
                indices = new int[requests.length];
        complete(name, requests, count, indices, data);
        return count[0] == MPI.UNDEFINED ? null : statuses(data, Arrays.copyOf(indices, count[0]));
    }

    private static Status[] statuses(int[] data, int[] indices) {
        Status[] statuses = new Status[indices.length];
        for (int i = 0; i < indices.length; i++) {
            statuses[i] = new Status();
            statuses[i].index = indices[i];
            System.arraycopy(data, i * Constants.F_STATUS_SIZE, statuses[i].data, 0, Constants.F_STATUS_SIZE);
        }
        return statuses;
    }

    private static int[] indices(Status[] statuses) {
        return statuses == null ? null : Arrays.stream(statuses).mapToInt(Status::getIndex).toArray();
    }

    /** See {@code MPI_Request_free}. It does nothing to a request that is null, as after a wait. */
    public void free() throws MPIException {
        if (isNull()) return;
        boolean isOver = false;
        try {
            isOver = getStatus() != null;
        } finally {
            update("Request_free");
        }
        if (isOver) forget();
    }

    /** Whether it is the null handle, as it is once freed. */
    public boolean isNull() {
        return handle == Constants.MPI_REQUEST_NULL;
    }

    /** See {@code MPI_Cancel}. */
    public final void cancel() throws MPIException {
        update("Cancel");
    }

    /** Waits for its end. */
    public final Status waitStatus() throws MPIException {
        return any(true, this);
    }

    /** Waits for its end. */
    public final void waitFor() throws MPIException {
        waitStatus();
    }

    /** Its status if it has ended, or null. */
    public final Status testStatus() throws MPIException {
        return any(false, this);
    }

    /** Whether it has ended. */
    public final boolean test() throws MPIException {
        return testStatus() != null;
    }

    /** As {@link #testStatus}, but the request stays as it is. */
    public final Status getStatus() throws MPIException {
        int[] flag = {0};
        Status status = Native.status("Request_get_status", this, flag);
        return flag[0] != 0 ? status : null;
    }

    /** Waits for one to end. */
    public static Status waitAnyStatus(Request[] requests) throws MPIException {
        return any(true, requests);
    }

    /** Waits for one to end, and gives its index. */
    public static int waitAny(Request[] requests) throws MPIException {
        return any(true, requests).index;
    }

    /** The status of one that has ended, or null. */
    public static Status testAnyStatus(Request[] requests) throws MPIException {
        return any(false, requests);
    }

    /** The index of one that has ended, or {@code UNDEFINED}. */
    public static int testAny(Request[] requests) throws MPIException {
        Status status = any(false, requests);
        return status == null ? MPI.UNDEFINED : status.index;
    }

    /** Waits for all to end. */
    public static Status[] waitAllStatus(Request[] requests) throws MPIException {
        return all(true, requests);
    }

    /** Waits for all to end. */
    public static void waitAll(Request[] requests) throws MPIException {
        all(true, requests);
    }

    /** Their statuses if all have ended, or null. */
    public static Status[] testAllStatus(Request[] requests) throws MPIException {
        return all(false, requests);
    }

    /** Whether all have ended. */
    public static boolean testAll(Request[] requests) throws MPIException {
        return all(false, requests) != null;
    }

    /** Waits for some to end. It gives null if none is active. */
    public static Status[] waitSomeStatus(Request[] requests) throws MPIException {
        return some("Waitsome", requests);
    }

    /** The same, with only their indices. */
    public static int[] waitSome(Request[] requests) throws MPIException {
        return indices(waitSomeStatus(requests));
    }

    /** Those that have ended, or null if none is active. */
    public static Status[] testSomeStatus(Request[] requests) throws MPIException {
        return some("Testsome", requests);
    }

    /** The same, with only their indices. */
    public static int[] testSome(Request[] requests) throws MPIException {
        return indices(testSomeStatus(requests));
    }
}
