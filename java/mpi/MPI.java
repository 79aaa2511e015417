package mpi;

import java.nio.*;

/** Starting and ending MPI, its predefined objects, and buffers. */
public final class MPI extends Constants {
    public static final Intracomm COMM_WORLD = new Intracomm(MPI_COMM_WORLD);
    public static final Intracomm COMM_SELF = new Intracomm(MPI_COMM_SELF);
    public static final Op MAX = new Op(MPI_MAX);
    public static final Op MIN = new Op(MPI_MIN);
    public static final Op SUM = new Op(MPI_SUM);
    public static final Op PROD = new Op(MPI_PROD);
    public static final Op LAND = new Op(MPI_LAND);
    public static final Op BAND = new Op(MPI_BAND);
    public static final Op LOR = new Op(MPI_LOR);
    public static final Op BOR = new Op(MPI_BOR);
    public static final Op LXOR = new Op(MPI_LXOR);
    public static final Op BXOR = new Op(MPI_BXOR);
    public static final Op REPLACE = new Op(MPI_REPLACE);
    public static final Op NO_OP = new Op(MPI_NO_OP);
    public static final Op MINLOC = new Op(MPI_MINLOC);
    public static final Op MAXLOC = new Op(MPI_MAXLOC);
    public static final Datatype DATATYPE_NULL = new Datatype(MPI_DATATYPE_NULL, byte.class, 1);
    public static final Datatype BYTE = new Datatype(MPI_INT8_T, byte.class, 1);
    public static final Datatype CHAR = new Datatype(MPI_UINT16_T, char.class, 2);
    public static final Datatype SHORT = new Datatype(MPI_INT16_T, short.class, 2);
    public static final Datatype BOOLEAN = new Datatype(MPI_UINT8_T, boolean.class, 1);
    public static final Datatype INT = new Datatype(MPI_INT32_T, int.class, 4);
    public static final Datatype LONG = new Datatype(MPI_INT64_T, long.class, 8);
    public static final Datatype FLOAT = new Datatype(MPI_FLOAT, float.class, 4);
    public static final Datatype DOUBLE = new Datatype(MPI_DOUBLE, double.class, 8);
    public static final Datatype PACKED = new Datatype(MPI_PACKED, byte.class, 1);
    public static final Datatype FLOAT_COMPLEX = new Datatype(MPI_C_FLOAT_COMPLEX, float.class, 4);
    public static final Datatype DOUBLE_COMPLEX = new Datatype(MPI_C_DOUBLE_COMPLEX, double.class, 8);
    public static final Datatype INT2 = new Datatype(MPI_2INT, byte.class, 1);
    public static final Datatype SHORT_INT = new Datatype(MPI_SHORT_INT, byte.class, 1);
    public static final Datatype LONG_INT = new Datatype(MPI_LONG_INT, byte.class, 1);
    public static final Datatype FLOAT_INT = new Datatype(MPI_FLOAT_INT, byte.class, 1);
    public static final Datatype DOUBLE_INT = new Datatype(MPI_DOUBLE_INT, byte.class, 1);
    public static final Int2 int2 = new Int2();
    public static final ShortInt shortInt = new ShortInt();
    public static final LongInt longInt = new LongInt();
    public static final FloatInt floatInt = new FloatInt();
    public static final DoubleInt doubleInt = new DoubleInt();
    public static final Request REQUEST_NULL = new Request(MPI_REQUEST_NULL, new Object[0]);
    public static final Group GROUP_EMPTY = new Group(MPI_GROUP_EMPTY);
    public static final Info INFO_ENV = new Info(MPI_INFO_ENV);
    public static final Info INFO_NULL = new Info(MPI_INFO_NULL);
    public static final Errhandler ERRORS_ARE_FATAL = new Errhandler(MPI_ERRORS_ARE_FATAL);
    public static final Errhandler ERRORS_ABORT = new Errhandler(MPI_ERRORS_ABORT);
    public static final Errhandler ERRORS_RETURN = new Errhandler(MPI_ERRORS_RETURN);
    public static final int VERSION = 5;
    public static final int SUBVERSION = 0;
    public static final int ERR_SYSRESOURCE = ERR_NO_MEM;

    private static volatile boolean isRunning;
    private static byte[] attached;

    static void check() throws MPIException {
        if (!isRunning) throw new MPIException("MPI is not running: call MPI.Init first, and MPI.Finalize last");
    }

    /** Starts MPI. From here on, errors are exceptions. */
    public static String[] Init(String[] args) throws MPIException {
        InitThread(args, THREAD_SINGLE);
        return args;
    }

    /** The same with a level of thread support, which it gives. */
    public static int InitThread(String[] args, int required) throws MPIException {
        if (isInitialized()) throw new MPIException("MPI has been started before");
        int[] provided = {0};
        Native.callAlways("Init_thread", null, null, required, provided);
        isRunning = true;
        COMM_WORLD.setErrhandler(ERRORS_RETURN);
        COMM_SELF.setErrhandler(ERRORS_RETURN);
        if (!Intercomm.getParent().isNull()) Intercomm.getParent().setErrhandler(ERRORS_RETURN);
        return provided[0];
    }

    /** Ends MPI. */
    public static void Finalize() throws MPIException {
        Native.call("Finalize");
        isRunning = false;
    }

    private static boolean ask(String name) throws MPIException {
        int[] flag = {0};
        Native.callAlways(name, (Object) flag);
        return flag[0] != 0;
    }

    /** See {@code MPI_Initialized}. */
    public static boolean isInitialized() throws MPIException {
        return ask("Initialized");
    }

    /** See {@code MPI_Finalized}. */
    public static boolean isFinalized() throws MPIException {
        return ask("Finalized");
    }

    /** Seconds since some time in the past. */
    public static double wtime() throws MPIException {
        return Native.seconds("Wtime");
    }

    /** The resolution of {@link #wtime}. */
    public static double wtick() throws MPIException {
        return Native.seconds("Wtick");
    }

    /** The version of the standard. */
    public static Version getVersion() {
        return new Version(VERSION, SUBVERSION);
    }

    /** See {@code MPI_Get_library_version}. */
    public static String getLibVersion() {
        return Handle.unchecked(() -> Native.text("Get_library_version"));
    }

    /** Allows buffered sends of as many bytes as the array has. */
    public static void attachBuffer(byte[] buffer) throws MPIException {
        // Tutti keeps such messages in memory of its own, and never looks at the address.
        Native.call("Buffer_attach", new byte[1], buffer.length);
        attached = buffer;
    }

    /** Waits for the buffered sends, and gives the array back. */
    public static byte[] detachBuffer() throws MPIException {
        Native.number("Buffer_detach", (Object) new long[1]);
        byte[] buffer = attached;
        attached = null;
        return buffer;
    }

    /** See {@code MPI_Pcontrol}. */
    public static void pControl(int level, Object obj) {
        Handle.unchecked(() -> {
            Native.callAlways("Pcontrol", level);
            return null;
        });
    }

    /** See {@code MPI_Query_thread}. */
    public static int queryThread() throws MPIException {
        return Native.number("Query_thread");
    }

    /** See {@code MPI_Is_thread_main}. */
    public static boolean isThreadMain() throws MPIException {
        return Native.flag("Is_thread_main");
    }

    /** See {@code MPI_Get_processor_name}. */
    public static String getProcessorName() throws MPIException {
        return Native.text("Get_processor_name");
    }

    /** Allocates a direct buffer in native byte order. */
    public static ByteBuffer newByteBuffer(int capacity) {
        return ByteBuffer.allocateDirect(capacity).order(ByteOrder.nativeOrder());
    }

    /** The elements from an offset on. */
    public static ByteBuffer slice(ByteBuffer buf, int offset) {
        return buf.duplicate().clear().position(offset).slice().order(ByteOrder.nativeOrder());
    }

    /** The elements from an offset on. */
    public static ByteBuffer slice(byte[] buf, int offset) {
        return slice(ByteBuffer.wrap(buf), offset);
    }

    /** Allocates a direct buffer in native byte order. */
    public static CharBuffer newCharBuffer(int capacity) {
        return newByteBuffer(Math.multiplyExact(capacity, 2)).asCharBuffer();
    }

    /** The elements from an offset on. */
    public static CharBuffer slice(CharBuffer buf, int offset) {
        return buf.duplicate().clear().position(offset).slice();
    }

    /** The elements from an offset on. */
    public static CharBuffer slice(char[] buf, int offset) {
        return slice(CharBuffer.wrap(buf), offset);
    }

    /** Allocates a direct buffer in native byte order. */
    public static ShortBuffer newShortBuffer(int capacity) {
        return newByteBuffer(Math.multiplyExact(capacity, 2)).asShortBuffer();
    }

    /** The elements from an offset on. */
    public static ShortBuffer slice(ShortBuffer buf, int offset) {
        return buf.duplicate().clear().position(offset).slice();
    }

    /** The elements from an offset on. */
    public static ShortBuffer slice(short[] buf, int offset) {
        return slice(ShortBuffer.wrap(buf), offset);
    }

    /** Allocates a direct buffer in native byte order. */
    public static IntBuffer newIntBuffer(int capacity) {
        return newByteBuffer(Math.multiplyExact(capacity, 4)).asIntBuffer();
    }

    /** The elements from an offset on. */
    public static IntBuffer slice(IntBuffer buf, int offset) {
        return buf.duplicate().clear().position(offset).slice();
    }

    /** The elements from an offset on. */
    public static IntBuffer slice(int[] buf, int offset) {
        return slice(IntBuffer.wrap(buf), offset);
    }

    /** Allocates a direct buffer in native byte order. */
    public static LongBuffer newLongBuffer(int capacity) {
        return newByteBuffer(Math.multiplyExact(capacity, 8)).asLongBuffer();
    }

    /** The elements from an offset on. */
    public static LongBuffer slice(LongBuffer buf, int offset) {
        return buf.duplicate().clear().position(offset).slice();
    }

    /** The elements from an offset on. */
    public static LongBuffer slice(long[] buf, int offset) {
        return slice(LongBuffer.wrap(buf), offset);
    }

    /** Allocates a direct buffer in native byte order. */
    public static FloatBuffer newFloatBuffer(int capacity) {
        return newByteBuffer(Math.multiplyExact(capacity, 4)).asFloatBuffer();
    }

    /** The elements from an offset on. */
    public static FloatBuffer slice(FloatBuffer buf, int offset) {
        return buf.duplicate().clear().position(offset).slice();
    }

    /** The elements from an offset on. */
    public static FloatBuffer slice(float[] buf, int offset) {
        return slice(FloatBuffer.wrap(buf), offset);
    }

    /** Allocates a direct buffer in native byte order. */
    public static DoubleBuffer newDoubleBuffer(int capacity) {
        return newByteBuffer(Math.multiplyExact(capacity, 8)).asDoubleBuffer();
    }

    /** The elements from an offset on. */
    public static DoubleBuffer slice(DoubleBuffer buf, int offset) {
        return buf.duplicate().clear().position(offset).slice();
    }

    /** The elements from an offset on. */
    public static DoubleBuffer slice(double[] buf, int offset) {
        return slice(DoubleBuffer.wrap(buf), offset);
    }
}
