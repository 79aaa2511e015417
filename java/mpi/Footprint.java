package mpi;

/** The bytes that some data lies in, counted from the start of its buffer. It may begin before that. */
final class Footprint {
    static final Footprint NONE = new Footprint(0, 0, false);

    final long start;
    final long end;
    /** Whether some bytes in between may belong to something else. */
    final boolean hasGaps;

    Footprint(long start, long end, boolean hasGaps) {
        this.start = start;
        this.end = end;
        this.hasGaps = hasGaps;
    }

    Footprint union(Footprint other) {
        if (other.start == other.end) return this;
        if (start == end) return other;
        boolean isJoined = !hasGaps && !other.hasGaps && (end == other.start || other.end == start);
        return new Footprint(Math.min(start, other.start), Math.max(end, other.end), !isJoined);
    }
}
