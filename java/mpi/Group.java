package mpi;

import java.util.Arrays;

/** An ordered set of processes. */
public final class Group extends Handle implements Freeable {
    Group(long handle) {
        super(handle);
    }

    /** See {@code MPI_Group_size}. */
    public int getSize() throws MPIException {
        return Native.number("Group_size", this);
    }

    /** See {@code MPI_Group_rank}. */
    public int getRank() throws MPIException {
        return Native.number("Group_rank", this);
    }

    /** See {@code MPI_Group_compare}. */
    public static int compare(Group group1, Group group2) throws MPIException {
        return Native.number("Group_compare", group1, group2);
    }

    /** See {@code MPI_Group_union}. */
    public static Group union(Group group1, Group group2) throws MPIException {
        return new Group(Native.wide("Group_union", group1, group2));
    }

    /** See {@code MPI_Group_intersection}. */
    public static Group intersection(Group group1, Group group2) throws MPIException {
        return new Group(Native.wide("Group_intersection", group1, group2));
    }

    /** See {@code MPI_Group_difference}. */
    public static Group difference(Group group1, Group group2) throws MPIException {
        return new Group(Native.wide("Group_difference", group1, group2));
    }

    /** See {@code MPI_Group_incl}. */
    public Group incl(int[] ranks) throws MPIException {
        return new Group(Native.wide("Group_incl", this, ranks.length, ranks));
    }

    /** See {@code MPI_Group_excl}. */
    public Group excl(int[] ranks) throws MPIException {
        return new Group(Native.wide("Group_excl", this, ranks.length, ranks));
    }

    /** See {@code MPI_Group_range_incl}. */
    public Group rangeIncl(int[][] ranges) throws MPIException {
        return new Group(Native.wide("Group_range_incl", this, ranges.length, flatten(ranges)));
    }

    /** See {@code MPI_Group_range_excl}. */
    public Group rangeExcl(int[][] ranges) throws MPIException {
        return new Group(Native.wide("Group_range_excl", this, ranges.length, flatten(ranges)));
    }

    /** See {@code MPI_Group_translate_ranks}. */
    public static int[] translateRanks(Group group1, int[] ranks1, Group group2) throws MPIException {
        int[] ranks2 = new int[ranks1.length];
        Native.call("Group_translate_ranks", group1, ranks1.length, ranks1, group2, ranks2);
        return ranks2;
    }

    private static int[] flatten(int[][] ranges) throws MPIException {
        Native.needs(3, (Object[]) ranges);
        return Arrays.stream(ranges).flatMapToInt(it -> Arrays.stream(it, 0, 3)).toArray();
    }

    /** See {@code MPI_Group_free}. */
    public void free() throws MPIException {
        update("Group_free");
    }

    /** Whether it is the null handle, as it is once freed. */
    public boolean isNull() {
        return handle == Constants.MPI_GROUP_NULL;
    }
}
