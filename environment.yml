name: tenon
channels: [conda-forge]
dependencies:
  # Toolchain
  - gxx=15
  - cmake=4.4
  - ninja=1.13
  - ccache=4.14
  - mold=2.40
  # Libraries. A build outside this environment installs just this section; see cmake/provision.cmake.
  - libonnx=1.22.0
  - libprotobuf=7.35.1
  - libabseil=20260526.0
  - eigen=5.0.1
  - libhwy=1.4.0
  - cli11=2.7
  - nlohmann_json=3.12
  - patchelf=0.19  # renames the copies that a package carries
  # The Python package
  - nanobind=2.12
  - scikit-build-core=1.1
  # Tests and benchmarks
  - gtest=1.18
  - benchmark=1.9.5
  - python=3.11
  - onnx=1.22.0
  - pytest=9
  # Linters
  - clang-tools=22.1
  - clang-22=22.1  # the built-in headers that clang-tidy needs
  - ruff=0.16
  - mypy=2.3
