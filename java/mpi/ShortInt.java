package mpi;

/** The layout of a short with an index, for {@code MINLOC} and {@code MAXLOC}. */
public final class ShortInt extends Struct {
    private final int value = addShort();
    private final int index = setOffset(4).addInt();

    ShortInt() {
        setOffset(8);
    }

    @Override
    protected Data newData() {
        return new Data();
    }

    /** One pair. */
    public final class Data extends Struct.Data {
        /** The value. */
        public short getValue() {
            return getShort(value);
        }

        /** Sets the value. */
        public void putValue(short given) {
            putShort(value, given);
        }

        /** The index. */
        public int getIndex() {
            return getInt(index);
        }

        /** Sets the index. */
        public void putIndex(int given) {
            putInt(index, given);
        }
    }
}
