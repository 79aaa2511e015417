/* Solves a small system with each of Debian's PETSc and MUMPS, and takes a product with hypre. */
#include <HYPRE.h>
#include <HYPRE_IJ_mv.h>
#include <HYPRE_parcsr_mv.h>
#include <dmumps_c.h>
#include <petscksp.h>

#include "check.h"

/* 2 x = 6, with a row on each rank. */
static void with_petsc(void) {
    Mat matrix;
    Vec x, b;
    KSP solver;
    PetscScalar total;
    OK(MatCreateConstantDiagonal(PETSC_COMM_WORLD, 1, 1, size, size, 2, &matrix));
    OK(MatCreateVecs(matrix, &x, &b) || VecSet(b, 6));
    OK(KSPCreate(PETSC_COMM_WORLD, &solver) || KSPSetOperators(solver, matrix, matrix) || KSPSolve(solver, b, x));
    OK(VecSum(x, &total));
    EQUAL(total + 0.5, 3 * size);
    OK(KSPDestroy(&solver) || VecDestroy(&x) || VecDestroy(&b) || MatDestroy(&matrix));
}

static void with_mumps(void) {
    MUMPS_INT places[] = {1, 2};
    double diagonal[] = {2, 4}, values[] = {6, 20};
    DMUMPS_STRUC_C solver = {.job = -1, .par = 1, .comm_fortran = MPI_Comm_c2f(MPI_COMM_WORLD)};
    dmumps_c(&solver);
    memset(solver.icntl, 0, 4 * sizeof *solver.icntl);
    solver.n = solver.nnz = 2;
    solver.irn = solver.jcn = places;
    solver.a = diagonal;
    solver.rhs = values;
    solver.job = 6;
    dmumps_c(&solver);
    EQUAL(solver.infog[0], 0);
    if (rank == 0) EQUAL(values[0] * 10 + values[1] + 0.5, 35);
    solver.job = -2;
    dmumps_c(&solver);
}

static void with_hypre(void) {
    HYPRE_IJVector vector;
    HYPRE_ParVector object;
    HYPRE_BigInt row = rank;
    double value = 2, product;
    OK(HYPRE_Init() || HYPRE_IJVectorCreate(MPI_COMM_WORLD, row, row, &vector));
    OK(HYPRE_IJVectorSetObjectType(vector, HYPRE_PARCSR) || HYPRE_IJVectorInitialize(vector));
    OK(HYPRE_IJVectorSetValues(vector, 1, &row, &value) || HYPRE_IJVectorAssemble(vector));
    OK(HYPRE_IJVectorGetObject(vector, (void **)&object) || HYPRE_ParVectorInnerProd(object, object, &product));
    EQUAL(product, 4 * size);
    OK(HYPRE_IJVectorDestroy(vector) || HYPRE_Finalize());
}

int main(void) {
    start();
    OK(PetscInitializeNoArguments());
    with_petsc();
    with_mumps();
    with_hypre();
    OK(PetscFinalize());
    return MPI_Finalize();
}
