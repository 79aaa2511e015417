package mpi;

/** Hints: keys with values. */
public final class Info extends Handle implements Freeable, Cloneable {
    Info(long handle) {
        super(handle);
    }

    /** Makes an empty one. */
    public Info() throws MPIException {
        super(Native.wide("Info_create"));
    }

    /** The value, or null. */
    public String get(String key) throws MPIException {
        byte[] value = new byte[MPI.MAX_INFO_VAL + 1];
        return Native.flag("Info_get", this, key, MPI.MAX_INFO_VAL, value) ? Native.decode(value) : null;
    }

    /** See {@code MPI_Info_set}. */
    public void set(String key, String value) throws MPIException {
        Native.call("Info_set", this, key, value);
    }

    /** See {@code MPI_Info_delete}. */
    public void delete(String key) throws MPIException {
        Native.call("Info_delete", this, key);
    }

    /** See {@code MPI_Info_get_nkeys}. */
    public int size() throws MPIException {
        return Native.number("Info_get_nkeys", this);
    }

    /** See {@code MPI_Info_get_nthkey}. */
    public String getKey(int i) throws MPIException {
        return Native.text("Info_get_nthkey", this, i);
    }

    /** See {@code MPI_Info_dup}. */
    public Info dup() throws MPIException {
        return new Info(Native.wide("Info_dup", this));
    }

    /** See {@code MPI_Info_free}. */
    public void free() throws MPIException {
        update("Info_free");
    }

    /** Whether it is the null handle, as it is once freed. */
    public boolean isNull() {
        return handle == Constants.MPI_INFO_NULL;
    }

    @Override
    public Info clone() {
        return unchecked(this::dup);
    }
}
