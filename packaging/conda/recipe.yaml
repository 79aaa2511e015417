# rattler-build build --recipe packaging/conda --channel conda-forge
package:
  name: tutti-mpi
  version: 0.2.0

source:
  path: ../..

build:
  script:
    env:
      PROFILE: ${{ env.get("PROFILE", default="release") }}
    content:
      - make install PREFIX="$PREFIX"
      - python packaging/notices.py "$PREFIX"
      # conda keeps its own list.
      - rm "$PREFIX/share/tutti/installed-files"
  dynamic_linking:
    # The loader's audit module must stay as it is, and the others find each other by their own places.
    binary_relocation:
      - bin/tutti
      - lib/libmpi*
      - lib/libtutti_java.so
      - lib/libtutti_tls.so

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ compiler('fortran') }}
    - ${{ compiler('rust') }}
    - ${{ stdlib('c') }}
    - make
    - patchelf
    - python
  # They have files of the same names.
  run_constraints:
    - mpich <0a0
    - openmpi <0a0
    - impi_rt <0a0
  run_exports:
    - ${{ pin_subpackage('tutti-mpi', upper_bound='x') }}

tests:
  - files:
      source:
        - examples/pi.c
        - examples/sum.f90
    requirements:
      run:
        - ${{ compiler('c') }}
        - ${{ compiler('fortran') }}
    script:
      - mpicc -cc="$CC" examples/pi.c -o pi
      - mpiexec -n 4 ./pi | grep 3.14159
      - mpifort -fc="$FC" examples/sum.f90 -o sum
      - mpiexec -n 4 ./sum | grep 'add up to 6'

about:
  summary: An implementation of MPI 5.0
  license: MIT
  license_file: LICENSE
