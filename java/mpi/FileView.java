package mpi;

/** The part of a file that a process sees. */
public final class FileView {
    private final long disp;
    private final Datatype etype;
    private final Datatype filetype;
    private final String datarep;

    /** Holds these values. */
    public FileView(long disp, Datatype etype, Datatype filetype, String datarep) {
        this.disp = disp;
        this.etype = etype;
        this.filetype = filetype;
        this.datarep = datarep;
    }

    /** The byte at which it starts. */
    public long getDisp() {
        return disp;
    }

    /** The unit of offsets. */
    public Datatype getEType() {
        return etype;
    }

    /** The pattern that tiles the file. */
    public Datatype getFileType() {
        return filetype;
    }

    /** The name of the representation. */
    public String getDataRep() {
        return datarep;
    }
}
