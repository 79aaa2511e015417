package mpi;

/** The layout of a int with an index, for {@code MINLOC} and {@code MAXLOC}. */
public final class Int2 extends Struct {
    private final int value = addInt();
    private final int index = setOffset(4).addInt();

    Int2() {
        setOffset(8);
    }

    @Override
    protected Data newData() {
        return new Data();
    }

    /** One pair. */
    public final class Data extends Struct.Data {
        /** The value. */
        public int getValue() {
            return getInt(value);
        }

        /** Sets the value. */
        public void putValue(int given) {
            putInt(value, given);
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
