import mpi.MPI;

/** Rank 0 waits for a message, and rank 1 sleeps. */
public class Hangs {
    public static void main(String[] args) throws Exception {
        MPI.Init(args);
        if (MPI.COMM_WORLD.getRank() == 1) Thread.sleep(1000000); // sleep
        MPI.COMM_WORLD.recv(new int[1], 1, MPI.INT, 1, 7); // receive
    }
}
