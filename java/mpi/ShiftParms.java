package mpi;

/** The two neighbours along a dimension. */
public final class ShiftParms {
    private final int source;
    private final int dest;

    ShiftParms(int source, int dest) {
        this.source = source;
        this.dest = dest;
    }

    /** The rank to receive from. */
    public int getRankSource() {
        return source;
    }

    /** The rank to send to. */
    public int getRankDest() {
        return dest;
    }
}
