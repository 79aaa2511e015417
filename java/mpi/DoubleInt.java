package mpi;

/** The layout of a double with an index, for {@code MINLOC} and {@code MAXLOC}. */
public final class DoubleInt extends Struct {
    private final int value = addDouble();
    private final int index = setOffset(8).addInt();

    DoubleInt() {
        setOffset(16);
    }

    @Override
    protected Data newData() {
        return new Data();
    }

    /** One pair. */
    public final class Data extends Struct.Data {
        /** The value. */
        public double getValue() {
            return getDouble(value);
        }

        /** Sets the value. */
        public void putValue(double given) {
            putDouble(value, given);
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
