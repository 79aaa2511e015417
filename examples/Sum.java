// Adds up the ranks: mpijavac Sum.java && mpiexec -n 4 java Sum
import mpi.MPI;
import mpi.MPIException;

public class Sum {
    public static void main(String[] args) throws MPIException {
        MPI.Init(args);
        int[] value = {MPI.COMM_WORLD.getRank()};
        MPI.COMM_WORLD.allReduce(value, 1, MPI.INT, MPI.SUM);
        if (MPI.COMM_WORLD.getRank() == 0) System.out.println("the ranks add up to " + value[0]);
        MPI.Finalize();
    }
}
