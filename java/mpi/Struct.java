package mpi;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;

/** The layout of a record in a byte buffer. A subclass adds fields, each of which gives its offset. */
public abstract class Struct {
    private final List<Field> fields = new ArrayList<>();
    private int extent;
    private Datatype type;

    private static final class Field {
        Datatype type;
        int offset;
        int length;
    }

    /** Makes the view that {@link #getData} gives. */
    protected abstract Data newData();

    /** The bytes from one record to the next. */
    public final int getExtent() throws MPIException {
        return extent;
    }

    /** The committed datatype of a record. */
    public final Datatype getType() throws MPIException {
        if (type != null) return type;
        int[] lengths = fields.stream().mapToInt(it -> it.length).toArray();
        int[] offsets = fields.stream().mapToInt(it -> it.offset).toArray();
        Datatype[] types = fields.stream().map(it -> it.type).toArray(Datatype[]::new);
        Datatype tight = Datatype.createStruct(lengths, offsets, types);
        type = Datatype.createResized(tight, 0, extent);
        type.commit();
        tight.free();
        return type;
    }

    @SuppressWarnings("unchecked")
    private <T extends Data> T view(ByteBuffer buffer, int offset) {
        Data data = newData();
        data.buffer = buffer.order(ByteOrder.nativeOrder());
        data.offset = offset;
        return (T) data;
    }

    /** A view of the first record. */
    public final <T extends Data> T getData(ByteBuffer data) throws MPIException {
        return getData(data, 0);
    }

    /** A view of the record at an index. */
    public final <T extends Data> T getData(ByteBuffer data, int index) throws MPIException {
        return view(data, index * extent);
    }

    /** A view of the first record. */
    public final <T extends Data> T getData(byte[] data) throws MPIException {
        return getData(data, 0);
    }

    /** A view of the record at an index. */
    public final <T extends Data> T getData(byte[] data, int index) throws MPIException {
        return view(ByteBuffer.wrap(data), index * extent);
    }

    /** Leaves a gap, so that the next field starts at an offset. */
    public final Struct setOffset(int offset) {
        if (type != null) throw new IllegalStateException("the layout is in use");
        if (offset < extent) throw new IllegalArgumentException("the offset is within earlier fields");
        extent = offset;
        return this;
    }

    private int add(Datatype type, int bytes, int length) {
        Field field = new Field();
        field.type = type;
        field.offset = extent;
        field.length = length;
        setOffset(extent + bytes * length);
        fields.add(field);
        return field.offset;
    }

    /** Adds a field. */
    public final int addByte() {
        return addByte(1);
    }

    /** Adds an array. */
    public final int addByte(int length) {
        return add(MPI.BYTE, 1, length);
    }

    /** Adds a field. */
    public final int addChar() {
        return addChar(1);
    }

    /** Adds an array. */
    public final int addChar(int length) {
        return add(MPI.CHAR, 2, length);
    }

    /** Adds a field. */
    public final int addShort() {
        return addShort(1);
    }

    /** Adds an array. */
    public final int addShort(int length) {
        return add(MPI.SHORT, 2, length);
    }

    /** Adds a field. */
    public final int addInt() {
        return addInt(1);
    }

    /** Adds an array. */
    public final int addInt(int length) {
        return add(MPI.INT, 4, length);
    }

    /** Adds a field. */
    public final int addLong() {
        return addLong(1);
    }

    /** Adds an array. */
    public final int addLong(int length) {
        return add(MPI.LONG, 8, length);
    }

    /** Adds a field. */
    public final int addFloat() {
        return addFloat(1);
    }

    /** Adds an array. */
    public final int addFloat(int length) {
        return add(MPI.FLOAT, 4, length);
    }

    /** Adds a field. */
    public final int addDouble() {
        return addDouble(1);
    }

    /** Adds an array. */
    public final int addDouble(int length) {
        return add(MPI.DOUBLE, 8, length);
    }

    /** Adds a record. */
    public final int addStruct(Struct struct) throws MPIException {
        return addStruct(struct, 1);
    }

    /** Adds an array of records. */
    public final int addStruct(Struct struct, int length) throws MPIException {
        return addData(struct.getType(), length);
    }

    /** Adds an item of any datatype. */
    public final int addData(Datatype type) throws MPIException {
        return addData(type, 1);
    }

    /** Adds an array of such items. */
    public final int addData(Datatype type, int length) throws MPIException {
        return add(type, (int) type.extentBytes(), length);
    }

    /** A view of one record. Its accessors take a field's offset, and for an array an index. */
    public abstract class Data {
        private ByteBuffer buffer;
        private int offset;

        /** A buffer that starts at this record. */
        public final ByteBuffer getBuffer() {
            return MPI.slice(buffer, offset);
        }

        protected final byte getByte(int field) { return getByte(field, 0); }
        protected final byte getByte(int field, int index) { return buffer.get(offset + field + 1 * index); }
        protected final void putByte(int field, byte value) { putByte(field, 0, value); }
        protected final void putByte(int field, int index, byte value) {
            buffer.put(offset + field + 1 * index, value);
        }

        protected final char getChar(int field) { return getChar(field, 0); }
        protected final char getChar(int field, int index) { return buffer.getChar(offset + field + 2 * index); }
        protected final void putChar(int field, char value) { putChar(field, 0, value); }
        protected final void putChar(int field, int index, char value) {
            buffer.putChar(offset + field + 2 * index, value);
        }

        protected final short getShort(int field) { return getShort(field, 0); }
        protected final short getShort(int field, int index) { return buffer.getShort(offset + field + 2 * index); }
        protected final void putShort(int field, short value) { putShort(field, 0, value); }
        protected final void putShort(int field, int index, short value) {
            buffer.putShort(offset + field + 2 * index, value);
        }

        protected final int getInt(int field) { return getInt(field, 0); }
        protected final int getInt(int field, int index) { return buffer.getInt(offset + field + 4 * index); }
        protected final void putInt(int field, int value) { putInt(field, 0, value); }
        protected final void putInt(int field, int index, int value) {
            buffer.putInt(offset + field + 4 * index, value);
        }

        protected final long getLong(int field) { return getLong(field, 0); }
        protected final long getLong(int field, int index) { return buffer.getLong(offset + field + 8 * index); }
        protected final void putLong(int field, long value) { putLong(field, 0, value); }
        protected final void putLong(int field, int index, long value) {
            buffer.putLong(offset + field + 8 * index, value);
        }

        protected final float getFloat(int field) { return getFloat(field, 0); }
        protected final float getFloat(int field, int index) { return buffer.getFloat(offset + field + 4 * index); }
        protected final void putFloat(int field, float value) { putFloat(field, 0, value); }
        protected final void putFloat(int field, int index, float value) {
            buffer.putFloat(offset + field + 4 * index, value);
        }

        protected final double getDouble(int field) { return getDouble(field, 0); }
        protected final double getDouble(int field, int index) { return buffer.getDouble(offset + field + 8 * index); }
        protected final void putDouble(int field, double value) { putDouble(field, 0, value); }
        protected final void putDouble(int field, int index, double value) {
            buffer.putDouble(offset + field + 8 * index, value);
        }

        protected final <S extends Struct, D extends Struct.Data> D getData(S struct, int field) {
            return getData(struct, field, 0);
        }

        protected final <S extends Struct, D extends Struct.Data> D getData(S struct, int field, int index) {
            return ((Struct) struct).view(buffer, offset + field + index * ((Struct) struct).extent);
        }

        protected final ByteBuffer getBuffer(Datatype type, int field) {
            return MPI.slice(buffer, offset + field);
        }

        protected final ByteBuffer getBuffer(Datatype type, int field, int index) throws MPIException {
            return getBuffer(type, field + index * (int) type.extentBytes());
        }
    }
}
