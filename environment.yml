# Everything but LLVM and MLIR, which come from Debian. `./dev` creates this
# environment in .env/; micromamba, mamba and conda all read the file.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cmake
  - ninja
  - libvulkan-headers
  - libvulkan-loader
  - vulkan-memory-allocator
  - vulkan-validation-layers
  - mesa-lavapipe>=26.1
  - glslang
  - spirv-tools
  - flatbuffers
  - xxhash
  - dlpack
  - gtest
  - python=3.12
  - pip
  - lit
  - nanobind
  - scikit-build-core
  - numpy
  - ml_dtypes
  - pytest
  - pytest-xdist
  - ruff
  - mypy
  # A peer, for tests and benchmarks only.
  - onednn
  # Optional for users. Later builds of PyTorch would replace GNU OpenMP with LLVM's.
  - pytorch=*=cpu_generic*
  - _openmp_mutex=*=*gnu
  - tqdm
  - transformers
  - pip:
      # Optional for users. Tests need this release: 1.21 stores wrong results for
      # QLinearMatMul, and later ones no longer store the node tests.
      - onnx==1.22.*
