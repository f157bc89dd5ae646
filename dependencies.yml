# Everything that tenon is built and tested with. tools/scripts/provision.sh installs it.

# From conda-forge.
libraries:
  - eigen=5.0.1
  - libhwy=1.4.0
  - libutf8proc=2.11
  - miniz=3.1
  - cli11=2.7
  - nlohmann_json=3.12
  - patchelf=0.19  # renames the shared libraries that a package carries

# Source archives from PyPI, which cmake/static/ builds. conda-forge has these libraries only as
# shared ones, whose symbols would clash with an application's own.
sources:
  - onnx==1.24.0 --hash=sha256:71c1e22aaca5228f64475bdc6b0ae95b71156967fcc0a0792df23ec186d46350
  # abseil 20260526 and protobuf 7.35.1
  - grpcio-tools==1.86.1 --hash=sha256:7f906d4faa0e2063a9e7fa08fc7d16c35b756a23474fd735fe14641d0332684f
  # RE2
  - grpcio==1.86.1 --hash=sha256:46458eb6eb1e12552f14fd6ef2d69cab1829828072553d41feb0ba4ec0128ce8

# From conda-forge, only while the sources are built.
source_tools:
  - cmake=4.4
  - ninja=1.13
  - libprotobuf=7.35.1  # protoc, which must be of the runtime's version
  - libre2-11  # its licence, which the archive lacks

# From conda-forge, for ./dev.
development:
  # As old as the oldest system that the packages support.
  - gxx=12.4
  - sysroot_linux-64=2.34
  - cmake=4.4
  - ninja=1.13
  - ccache=4.14
  - mold=2.40
  # The Python package
  - python=3.11
  - pip
  - nanobind=2.12
  - scikit-build-core=1.1
  # Tests and benchmarks
  - gtest=1.18
  - benchmark=1.9.5
  - pytest=9
  # Linters and sanitizers
  - clang-tools=22.1
  - clang-22=22.1
  - ruff=0.16
  - mypy=2.3

# From PyPI, for ./dev.
development_wheels:
  - numpy==2.4.*
  - onnx==1.24.0  # for its node tests and its reference evaluator
  - onnxruntime==1.32.0  # the oracle of tests/differential
