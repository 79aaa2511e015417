package mpi;

/** The layout of a float with an index, for {@code MINLOC} and {@code MAXLOC}. */
public final class FloatInt extends Struct {
    private final int value = addFloat();
    private final int index = setOffset(4).addInt();

    FloatInt() {
        setOffset(8);
    }

    @Override
    protected Data newData() {
        return new Data();
    }

    /** One pair. */
    public final class Data extends Struct.Data {
        /** The value. */
        public float getValue() {
            return getFloat(value);
        }

        /** Sets the value. */
        public void putValue(float given) {
            putFloat(value, given);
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
