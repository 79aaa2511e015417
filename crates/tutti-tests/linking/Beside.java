import mpi.MPI;

/** Calls a C library that uses MPI too. */
public class Beside {
    static native int size();

    public static void main(String[] words) throws Exception {
        MPI.Init(words);
        System.load(words[0]);
        MPI.COMM_WORLD.barrier();
        if (size() != MPI.COMM_WORLD.getSize()) throw new AssertionError();
        MPI.Finalize();
    }
}
