package mpi;

/** A failed call. */
public final class MPIException extends Exception {
    private static final long serialVersionUID = 1;
    private final int code;

    MPIException(int code, String message) {
        super(message);
        this.code = code;
    }

    /** An error of the class {@code ERR_OTHER}. */
    public MPIException(String message) {
        this(Constants.ERR_OTHER, message);
    }

    /** An error of the class {@code ERR_OTHER}. */
    public MPIException(Throwable cause) {
        super(cause);
        code = Constants.ERR_OTHER;
    }

    static void check(int code) throws MPIException {
        if (code != 0) throw new MPIException(code, Native.latestError(code));
    }

    /** The error code. */
    public int getErrorCode() {
        return code;
    }

    /** One of the {@code ERR_} constants. Tutti's codes are their classes. */
    public int getErrorClass() {
        return code;
    }
}
