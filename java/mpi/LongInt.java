package mpi;

/** The layout of a long with an index, for {@code MINLOC} and {@code MAXLOC}. */
public final class LongInt extends Struct {
    private final int value = addLong();
    private final int index = setOffset(8).addInt();

    LongInt() {
        setOffset(16);
    }

    @Override
    protected Data newData() {
        return new Data();
    }

    /** One pair. */
    public final class Data extends Struct.Data {
        /** The value. */
        public long getValue() {
            return getLong(value);
        }

        /** Sets the value. */
        public void putValue(long given) {
            putLong(value, given);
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
