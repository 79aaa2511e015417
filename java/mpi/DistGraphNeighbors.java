package mpi;

/** This process's edges in a distributed graph. */
public final class DistGraphNeighbors {
    private final int[] sources;
    private final int[] sourceWeights;
    private final int[] destinations;
    private final int[] destWeights;
    private final boolean weighted;

    DistGraphNeighbors(int[] sources, int[] sourceWeights, int[] destinations, int[] destWeights, boolean weighted) {
        this.sources = sources;
        this.sourceWeights = sourceWeights;
        this.destinations = destinations;
        this.destWeights = destWeights;
        this.weighted = weighted;
    }

    /** The number of incoming edges. */
    public int getInDegree() {
        return sources.length;
    }

    /** The number of outgoing edges. */
    public int getOutDegree() {
        return destinations.length;
    }

    /** Whether edges have weights. */
    public boolean isWeighted() {
        return weighted;
    }

    /** Where an edge comes from. */
    public int getSource(int i) {
        return sources[i];
    }

    /** An incoming edge's weight. */
    public int getSourceWeight(int i) {
        return sourceWeights[i];
    }

    /** Where an edge leads. */
    public int getDestination(int i) {
        return destinations[i];
    }

    /** An outgoing edge's weight. */
    public int getDestinationWeight(int i) {
        return destWeights[i];
    }
}
