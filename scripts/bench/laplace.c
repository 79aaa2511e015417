// Solves Laplace's equation on a small grid again and again, with PETSc's conjugate gradients.
#include <petscksp.h>

enum { SIDE = 16, SOLVES = 1500 };

int main(int argc, char **argv) {
    Mat matrix;
    Vec solution, load;
    KSP solver;
    KSPConvergedReason reason;
    PetscInt first, end;
    PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
    PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, SIDE * SIDE, SIDE * SIDE, 5, NULL, 5, NULL, &matrix));
    PetscCall(MatGetOwnershipRange(matrix, &first, &end));
    for (PetscInt row = first; row < end; row++) {
        // PETSc passes over a negative column.
        PetscInt columns[] = {row, row - SIDE, row + SIDE < SIDE * SIDE ? row + SIDE : -1, row % SIDE ? row - 1 : -1,
                              (row + 1) % SIDE ? row + 1 : -1};
        PetscCall(MatSetValues(matrix, 1, &row, 5, columns, (PetscScalar[]){4, -1, -1, -1, -1}, INSERT_VALUES));
    }
    PetscCall(MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY));
    PetscCall(MatCreateVecs(matrix, &solution, &load));
    PetscCall(VecSet(load, 1));
    PetscCall(KSPCreate(PETSC_COMM_WORLD, &solver));
    PetscCall(KSPSetOperators(solver, matrix, matrix));
    PetscCall(KSPSetFromOptions(solver));
    for (int solve = 0; solve < SOLVES; solve++) PetscCall(KSPSolve(solver, load, solution));
    PetscCall(KSPGetConvergedReason(solver, &reason));
    return PetscFinalize() || reason <= 0;
}
