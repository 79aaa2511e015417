package mpi;

import java.nio.Buffer;

/** A file that the ranks of a communicator have opened together. */
public final class File extends Handle {
    private FileView view = new FileView(0, MPI.BYTE, MPI.BYTE, "native");

    /** See {@code MPI_File_open}. */
    public File(Comm comm, String filename, int amode) throws MPIException {
        this(comm, filename, amode, MPI.INFO_NULL);
    }

    /** See {@code MPI_File_open}. */
    public File(Comm comm, String filename, int amode, Info info) throws MPIException {
        super(Native.wide("File_open", comm, filename, amode, info));
    }

    /** See {@code MPI_File_close}. */
    public void close() throws MPIException {
        update("File_close");
    }

    /** See {@code MPI_File_set_view}. */
    public void setView(long disp, Datatype etype, Datatype filetype, String datarep) throws MPIException {
        setView(disp, etype, filetype, datarep, MPI.INFO_NULL);
    }

    /** See {@code MPI_File_set_view}. */
    public void setView(long disp, Datatype etype, Datatype filetype, String datarep, Info info) throws MPIException {
        Native.call("File_set_view", this, disp, etype, filetype, datarep, info);
        view = new FileView(disp, etype, filetype, datarep);
    }

    /** The view that was last set. */
    public FileView getView() {
        return view;
    }

    /** The extent of a type in the file, in elements of its base type. */
    public int getTypeExtent(Datatype type) throws MPIException {
        return (int) (Native.wide("File_get_type_extent", this, type) / type.elementBytes);
    }

    /** See {@code MPI_File_delete}. */
    public static void delete(String filename) throws MPIException {
        Native.call("File_delete", filename, MPI.INFO_NULL);
    }

    /** See {@code MPI_File_delete}. */
    public static void delete(String filename, Info info) throws MPIException {
        Native.call("File_delete", filename, info);
    }

    /** See {@code MPI_File_set_size}. */
    public void setSize(long size) throws MPIException {
        Native.call("File_set_size", this, size);
    }

    /** See {@code MPI_File_preallocate}. */
    public void preallocate(long size) throws MPIException {
        Native.call("File_preallocate", this, size);
    }

    /** See {@code MPI_File_get_size}. */
    public long getSize() throws MPIException {
        return Native.wide("File_get_size", this);
    }

    /** See {@code MPI_File_get_group}. */
    public Group getGroup() throws MPIException {
        return new Group(Native.wide("File_get_group", this));
    }

    /** See {@code MPI_File_get_amode}. */
    public int getAMode() throws MPIException {
        return Native.number("File_get_amode", this);
    }

    /** See {@code MPI_File_set_info}. */
    public void setInfo(Info info) throws MPIException {
        Native.call("File_set_info", this, info);
    }

    /** See {@code MPI_File_get_info}. */
    public Info getInfo() throws MPIException {
        return new Info(Native.wide("File_get_info", this));
    }

    /** See {@code MPI_File_seek}. */
    public void seek(long offset, int whence) throws MPIException {
        Native.call("File_seek", this, offset, whence);
    }

    /** See {@code MPI_File_get_position}. */
    public long getPosition() throws MPIException {
        return Native.wide("File_get_position", this);
    }

    /** See {@code MPI_File_get_byte_offset}. */
    public long getByteOffset(long offset) throws MPIException {
        return Native.wide("File_get_byte_offset", this, offset);
    }

    /** See {@code MPI_File_seek_shared}. */
    public void seekShared(long offset, int whence) throws MPIException {
        Native.call("File_seek_shared", this, offset, whence);
    }

    /** See {@code MPI_File_get_position_shared}. */
    public long getPositionShared() throws MPIException {
        return Native.wide("File_get_position_shared", this);
    }

    /** See {@code MPI_File_set_atomicity}. */
    public void setAtomicity(boolean atomicity) throws MPIException {
        Native.call("File_set_atomicity", this, atomicity);
    }

    /** See {@code MPI_File_get_atomicity}. */
    public boolean getAtomicity() throws MPIException {
        return Native.flag("File_get_atomicity", this);
    }

    /** See {@code MPI_File_sync}. */
    public void sync() throws MPIException {
        Native.call("File_sync", this);
    }

    /** See {@code MPI_File_read}. */
    public Status read(Object buf, int count, Datatype type) throws MPIException {
        return Native.status("File_read", this, Memory.of(buf, count, type, true), count, type);
    }

    /** See {@code MPI_File_iread}. */
    public Request iRead(Buffer buf, int count, Datatype type) throws MPIException {
        return Native.start("File_iread", this, Memory.of(Memory.direct(buf), count, type, true), count, type);
    }

    /** See {@code MPI_File_read_at}. */
    public Status readAt(long offset, Object buf, int count, Datatype type) throws MPIException {
        return Native.status("File_read_at", this, offset, Memory.of(buf, count, type, true), count, type);
    }

    /** See {@code MPI_File_iread_at}. */
    public Request iReadAt(long offset, Buffer buf, int count, Datatype type) throws MPIException {
        return Native.start("File_iread_at", this, offset, Memory.of(Memory.direct(buf), count, type, true), count,
                type);
    }

    /** See {@code MPI_File_read_all}. */
    public Status readAll(Object buf, int count, Datatype type) throws MPIException {
        return Native.status("File_read_all", this, Memory.of(buf, count, type, true), count, type);
    }

    /** See {@code MPI_File_iread_all}. */
    public Request iReadAll(Buffer buf, int count, Datatype type) throws MPIException {
        return Native.start("File_iread_all", this, Memory.of(Memory.direct(buf), count, type, true), count, type);
    }

    /** See {@code MPI_File_read_all_begin}. */
    public void readAllBegin(Object buf, int count, Datatype type) throws MPIException {
        Native.call("File_read_all_begin", this, Memory.of(buf, count, type, true), count, type);
    }

    /** See {@code MPI_File_read_all_end}. */
    public Status readAllEnd(Object buf) throws MPIException {
        return Native.status("File_read_all_end", this, null);
    }

    /** See {@code MPI_File_read_at_all}. */
    public Status readAtAll(long offset, Object buf, int count, Datatype type) throws MPIException {
        return Native.status("File_read_at_all", this, offset, Memory.of(buf, count, type, true), count, type);
    }

    /** See {@code MPI_File_iread_at_all}. */
    public Request iReadAtAll(long offset, Buffer buf, int count, Datatype type) throws MPIException {
        return Native.start("File_iread_at_all", this, offset, Memory.of(Memory.direct(buf), count, type, true),
                count, type);
    }

    /** See {@code MPI_File_read_at_all_begin}. */
    public void readAtAllBegin(long offset, Object buf, int count, Datatype type) throws MPIException {
        Native.call("File_read_at_all_begin", this, offset, Memory.of(buf, count, type, true), count, type);
    }

    /** See {@code MPI_File_read_at_all_end}. */
    public Status readAtAllEnd(Object buf) throws MPIException {
        return Native.status("File_read_at_all_end", this, null);
    }

    /** See {@code MPI_File_read_shared}. */
    public Status readShared(Object buf, int count, Datatype type) throws MPIException {
        return Native.status("File_read_shared", this, Memory.of(buf, count, type, true), count, type);
    }

    /** See {@code MPI_File_iread_shared}. */
    public Request iReadShared(Buffer buf, int count, Datatype type) throws MPIException {
        return Native.start("File_iread_shared", this, Memory.of(Memory.direct(buf), count, type, true), count, type);
    }

    /** See {@code MPI_File_read_ordered}. */
    public Status readOrdered(Object buf, int count, Datatype type) throws MPIException {
        return Native.status("File_read_ordered", this, Memory.of(buf, count, type, true), count, type);
    }

    /** See {@code MPI_File_read_ordered_begin}. */
    public void readOrderedBegin(Object buf, int count, Datatype type) throws MPIException {
        Native.call("File_read_ordered_begin", this, Memory.of(buf, count, type, true), count, type);
    }

    /** See {@code MPI_File_read_ordered_end}. */
    public Status readOrderedEnd(Object buf) throws MPIException {
        return Native.status("File_read_ordered_end", this, null);
    }

    /** See {@code MPI_File_write}. */
    public Status write(Object buf, int count, Datatype type) throws MPIException {
        return Native.status("File_write", this, Memory.of(buf, count, type, false), count, type);
    }

    /** See {@code MPI_File_iwrite}. */
    public Request iWrite(Buffer buf, int count, Datatype type) throws MPIException {
        return Native.start("File_iwrite", this, Memory.of(Memory.direct(buf), count, type, false), count, type);
    }

    /** See {@code MPI_File_write_at}. */
    public Status writeAt(long offset, Object buf, int count, Datatype type) throws MPIException {
        return Native.status("File_write_at", this, offset, Memory.of(buf, count, type, false), count, type);
    }

    /** See {@code MPI_File_iwrite_at}. */
    public Request iWriteAt(long offset, Buffer buf, int count, Datatype type) throws MPIException {
        return Native.start("File_iwrite_at", this, offset, Memory.of(Memory.direct(buf), count, type, false), count,
                type);
    }

    /** See {@code MPI_File_write_all}. */
    public Status writeAll(Object buf, int count, Datatype type) throws MPIException {
        return Native.status("File_write_all", this, Memory.of(buf, count, type, false), count, type);
    }

    /** See {@code MPI_File_iwrite_all}. */
    public Request iWriteAll(Buffer buf, int count, Datatype type) throws MPIException {
        return Native.start("File_iwrite_all", this, Memory.of(Memory.direct(buf), count, type, false), count, type);
    }

    /** See {@code MPI_File_write_all_begin}. */
    public void writeAllBegin(Object buf, int count, Datatype type) throws MPIException {
        Native.call("File_write_all_begin", this, Memory.of(buf, count, type, false), count, type);
    }

    /** See {@code MPI_File_write_all_end}. */
    public Status writeAllEnd(Object buf) throws MPIException {
        return Native.status("File_write_all_end", this, null);
    }

    /** See {@code MPI_File_write_at_all}. */
    public Status writeAtAll(long offset, Object buf, int count, Datatype type) throws MPIException {
        return Native.status("File_write_at_all", this, offset, Memory.of(buf, count, type, false), count, type);
    }

    /** See {@code MPI_File_iwrite_at_all}. */
    public Request iWriteAtAll(long offset, Buffer buf, int count, Datatype type) throws MPIException {
        return Native.start("File_iwrite_at_all", this, offset, Memory.of(Memory.direct(buf), count, type, false),
                count, type);
    }

    /** See {@code MPI_File_write_at_all_begin}. */
    public void writeAtAllBegin(long offset, Object buf, int count, Datatype type) throws MPIException {
        Native.call("File_write_at_all_begin", this, offset, Memory.of(buf, count, type, false), count, type);
    }

    /** See {@code MPI_File_write_at_all_end}. */
    public Status writeAtAllEnd(Object buf) throws MPIException {
        return Native.status("File_write_at_all_end", this, null);
    }

    /** See {@code MPI_File_write_shared}. */
    public Status writeShared(Object buf, int count, Datatype type) throws MPIException {
        return Native.status("File_write_shared", this, Memory.of(buf, count, type, false), count, type);
    }

    /** See {@code MPI_File_iwrite_shared}. */
    public Request iWriteShared(Buffer buf, int count, Datatype type) throws MPIException {
        return Native.start("File_iwrite_shared", this, Memory.of(Memory.direct(buf), count, type, false), count, type);
    }

    /** See {@code MPI_File_write_ordered}. */
    public Status writeOrdered(Object buf, int count, Datatype type) throws MPIException {
        return Native.status("File_write_ordered", this, Memory.of(buf, count, type, false), count, type);
    }

    /** See {@code MPI_File_write_ordered_begin}. */
    public void writeOrderedBegin(Object buf, int count, Datatype type) throws MPIException {
        Native.call("File_write_ordered_begin", this, Memory.of(buf, count, type, false), count, type);
    }

    /** See {@code MPI_File_write_ordered_end}. */
    public Status writeOrderedEnd(Object buf) throws MPIException {
        return Native.status("File_write_ordered_end", this, null);
    }

    /** See {@code MPI_File_set_errhandler}. */
    public void setErrhandler(Errhandler errhandler) throws MPIException {
        Native.call("File_set_errhandler", this, errhandler);
    }

    /** See {@code MPI_File_get_errhandler}. */
    public Errhandler getErrhandler() throws MPIException {
        return new Errhandler(Native.wide("File_get_errhandler", this));
    }

    /** See {@code MPI_File_call_errhandler}. */
    public void callErrhandler(int errorCode) throws MPIException {
        Native.call("File_call_errhandler", this, errorCode);
    }
}
