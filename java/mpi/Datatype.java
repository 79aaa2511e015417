package mpi;

import java.util.Arrays;

/** A layout of data. Its size counts elements of its base type. Bounds, extents and the strides of the H forms count bytes. */
public final class Datatype extends Handle implements Freeable, Cloneable {
    /** The class of those elements. */
    final Class<?> element;
    final int elementBytes;
    private volatile Measures measures;

    /** In bytes. They are kept, since every call needs them, and a reduction does even once the type is freed. */
    private static final class Measures {
        long lowerBound;
        long extent;
        long trueLowerBound;
        long trueExtent;
        long size;
    }

    Datatype(long handle, Class<?> element, int elementBytes) {
        super(handle);
        this.element = element;
        this.elementBytes = elementBytes;
    }

    private Datatype derive(String name, Object... arguments) throws MPIException {
        return new Datatype(Native.wide(name, arguments), element, elementBytes);
    }

    private Measures measures() throws MPIException {
        if (measures == null) {
            Measures found = new Measures();
            long[] bound = {0};
            found.extent = Native.wide("Type_get_extent", this, bound);
            found.lowerBound = bound[0];
            found.trueExtent = Native.wide("Type_get_true_extent", this, bound);
            found.trueLowerBound = bound[0];
            found.size = Native.wide("Type_size_x", this);
            measures = found;
        }
        return measures;
    }

    long extentBytes() throws MPIException {
        return measures().extent;
    }

    /** The bytes of some items whose origin is at an offset. */
    Footprint footprint(long offset, long count) throws MPIException {
        if (count < 0) throw new MPIException(MPI.ERR_COUNT, "a count is " + count);
        if (count == 0) return Footprint.NONE;
        Measures item = measures();
        if (item.size == 0) return Footprint.NONE;
        long first = Math.addExact(offset, item.trueLowerBound);
        long last = Math.addExact(first, Math.multiplyExact(count - 1, item.extent));
        boolean isDense = item.size == item.trueExtent && (count == 1 || Math.abs(item.extent) == item.size);
        return new Footprint(Math.min(first, last), Math.addExact(Math.max(first, last), item.trueExtent), !isDense);
    }

    /** The lower bound. */
    public int getLb() throws MPIException {
        return (int) measures().lowerBound;
    }

    /** The extent. */
    public int getExtent() throws MPIException {
        return (int) measures().extent;
    }

    /** The true lower bound. */
    public int getTrueLb() throws MPIException {
        return (int) measures().trueLowerBound;
    }

    /** The true extent. */
    public int getTrueExtent() throws MPIException {
        return (int) measures().trueExtent;
    }

    /** The size of the data. */
    public int getSize() throws MPIException {
        return Native.number("Type_size", this) / elementBytes;
    }

    /** See {@code MPI_Type_commit}. */
    public void commit() throws MPIException {
        update("Type_commit");
    }

    /** See {@code MPI_Type_dup}. */
    public Datatype dup() throws MPIException {
        return derive("Type_dup", this);
    }

    /** See {@code MPI_Type_free}. */
    public void free() throws MPIException {
        update("Type_free");
    }

    /** Whether it is the null handle, as it is once freed. */
    public boolean isNull() {
        return handle == Constants.MPI_DATATYPE_NULL;
    }

    @Override
    public Datatype clone() {
        return unchecked(this::dup);
    }

    /** See {@code MPI_Type_contiguous}. */
    public static Datatype createContiguous(int count, Datatype oldType) throws MPIException {
        return oldType.derive("Type_contiguous", count, oldType);
    }

    /** See {@code MPI_Type_vector}. */
    public static Datatype createVector(int count, int blockLength, int stride, Datatype oldType) throws MPIException {
        return oldType.derive("Type_vector", count, blockLength, stride, oldType);
    }

    /** See {@code MPI_Type_create_hvector}. */
    public static Datatype createHVector(int count, int blockLength, int stride, Datatype oldType) throws MPIException {
        return oldType.derive("Type_create_hvector", count, blockLength, (long) stride, oldType);
    }

    /** See {@code MPI_Type_indexed}. */
    public static Datatype createIndexed(int[] blockLengths, int[] displacements,
            Datatype oldType) throws MPIException {
        Native.needs(blockLengths.length, displacements);
        return oldType.derive("Type_indexed", blockLengths.length, blockLengths, displacements, oldType);
    }

    /** See {@code MPI_Type_create_hindexed}. */
    public static Datatype createHIndexed(int[] blockLengths, int[] displacements,
            Datatype oldType) throws MPIException {
        Native.needs(blockLengths.length, displacements);
        long[] bytes = Arrays.stream(displacements).asLongStream().toArray();
        return oldType.derive("Type_create_hindexed", blockLengths.length, blockLengths, bytes, oldType);
    }

    /** See {@code MPI_Type_create_struct}. */
    public static Datatype createStruct(int[] blockLengths, int[] displacements, Datatype[] types) throws MPIException {
        Native.needs(blockLengths.length, displacements, types);
        long[] bytes = Arrays.stream(displacements).asLongStream().toArray();
        return MPI.BYTE.derive("Type_create_struct", blockLengths.length, blockLengths, bytes, types);
    }

    /** See {@code MPI_Type_create_resized}. */
    public static Datatype createResized(Datatype oldType, int lb, int extent) throws MPIException {
        return oldType.derive("Type_create_resized", oldType, (long) lb, (long) extent);
    }

    /** Makes a key whose attributes are shared by duplicates. */
    public static int createKeyval() throws MPIException {
        return Attributes.createKeyval("Type");
    }

    /** See {@code MPI_Type_free_keyval}. */
    public static void freeKeyval(int keyval) throws MPIException {
        Native.call("Type_free_keyval", (Object) new int[] {keyval});
    }

    /** See {@code MPI_Type_set_attr}. */
    public void setAttr(int keyval, Object value) throws MPIException {
        Attributes.set("Type", this, keyval, value);
    }

    /** The attribute's value, or null. */
    public Object getAttr(int keyval) throws MPIException {
        return Attributes.get("Type", this, keyval);
    }

    /** See {@code MPI_Type_delete_attr}. */
    public void deleteAttr(int keyval) throws MPIException {
        Native.call("Type_delete_attr", this, keyval);
    }

    /** See {@code MPI_Type_set_name}. */
    public void setName(String name) throws MPIException {
        Native.call("Type_set_name", this, name);
    }

    /** See {@code MPI_Type_get_name}. */
    public String getName() throws MPIException {
        return Native.text("Type_get_name", this);
    }
}
