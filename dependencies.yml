# Everything that tenon is built and tested with. tools/scripts/provision.sh installs it.

# From conda-forge.
libraries:
  - eigen=5.0.1
  - libutf8proc=2.11
  - cli11=2.7
  - nlohmann_json=3.12
  - patchelf=0.19  # renames the shared library that a package carries

# From conda-forge, without what they depend on. Only their headers are kept.
headers:
  - onnxruntime-cpp=1.24.2  # declares what the drop-in libonnxruntime.so defines

# Source archives from PyPI, which cmake/static/ builds. conda-forge has these libraries only as
# shared ones, whose symbols would clash with an application's own, or need a newer system.
sources:
  - onnx==1.24.0 --hash=sha256:71c1e22aaca5228f64475bdc6b0ae95b71156967fcc0a0792df23ec186d46350
  # abseil 20260526 and protobuf 7.35.1
  - grpcio-tools==1.86.1 --hash=sha256:7f906d4faa0e2063a9e7fa08fc7d16c35b756a23474fd735fe14641d0332684f
  # RE2, xxHash, zlib with minizip, and GoogleTest for a cross build
  - grpcio==1.86.1 --hash=sha256:46458eb6eb1e12552f14fd6ef2d69cab1829828072553d41feb0ba4ec0128ce8
  # Highway
  - numpy==2.6.0 --hash=sha256:6fcc9ec1756182441386a98badcdda90f3f4146b80732bbb8dd0f46e2e5ac42f

# From conda-forge, only while the sources are built.
source_tools:
  - cmake=4.4
  - ninja=1.13
  - libprotobuf=7.35.1  # protoc, which must be of the runtime's version
  # Their licences, which the archives lack
  - libre2-11
  - libzlib
  - xxhash

# From conda-forge, for ./dev.
development:
  # As old as the oldest system that the packages support.
  - gxx=12.4
  - sysroot_linux-64=2.28
  - cmake=4.4
  - ninja=1.13
  - ccache=4.14
  - mold=2.40
  - pkg-config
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

# From conda-forge, for ./dev test-aarch64.
aarch64:
  tools:
    - gxx_impl_linux-aarch64=14.3
    - sysroot_linux-aarch64=2.28
    - qemu-execve-aarch64=10.2
  libraries:  # built for aarch64
    - libutf8proc=2.11

# From PyPI, for ./dev.
development_wheels:
  - auditwheel==6.*
  - numpy==2.4.*
  - onnx==1.24.0  # for its node tests and its reference evaluator
  - onnxruntime==1.32.0  # the oracle of tests/differential
