cmake_minimum_required(VERSION 3.25)
project(convoy VERSION 0.5.0 LANGUAGES C CXX)

option(CONVOY_TESTS "Build the tests and the demo's corpus generator" OFF)
set(CONVOY_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

include(cmake/dependencies.cmake)
include(cmake/layers.cmake)

# A layer sees the headers of those that it USES, and no others, so includes run one way.
convoy_layer(src/base USES fmt::fmt nlohmann_json::nlohmann_json
             HIDES spdlog::spdlog indicators::indicators HighFive::HighFive PkgConfig::xxhash OpenMP::OpenMP_CXX)
convoy_layer(src/text USES base HIDES LibArchive::LibArchive Iconv::Iconv ICU::uc LibXml2::LibXml2 ZLIB::ZLIB
             sentencepiece_libraries)
convoy_layer(src/metrics USES text)
convoy_layer(sharding USES text)
convoy_layer(checkpoints USES base)
convoy_layer(launch USES base HIDES MPI::MPI_C ${NCCL_TARGETS})
convoy_layer(src/kernels HIDES onednn OpenMP::OpenMP_CXX ${CUBLAS_TARGETS})
convoy_layer(src/ops USES kernels sharding torch HIDES ${CUBLAS_TARGETS})
convoy_layer(src/models USES ops checkpoints)
convoy_layer(src/search USES models metrics)
convoy_layer(src/report USES checkpoints)
convoy_layer(src/export USES models)
convoy_layer(src/train USES search launch report)
convoy_layer(src/cli USES train export HIDES CLI11::CLI11 tomlplusplus::tomlplusplus)

# Its files reuse names such as kThreads, and include no slow headers.
set_target_properties(kernels PROPERTIES UNITY_BUILD OFF)
# Kernels with no LibTorch form also serve GPUs before sm_80, through PTX for the oldest that the toolkit knows.
if(CONVOY_CUDA)
  list(GET CMAKE_CUDA_ARCHITECTURES_ALL 0 oldest)
  string(REGEX REPLACE "([0-9]+).*" "-gencode=arch=compute_\\1,code=compute_\\1" oldest ${oldest})
  set_source_files_properties(src/kernels/cuda/padding.cu src/kernels/cuda/search.cu
                              PROPERTIES COMPILE_OPTIONS "${oldest};-Wno-deprecated-gpu-targets")
endif()

include(cmake/recipes.cmake)
target_include_directories(cli PRIVATE ${PROJECT_BINARY_DIR}/generated)
target_compile_definitions(cli PRIVATE CONVOY_VERSION="${PROJECT_VERSION}")

add_executable(convoy src/cli/main.cpp)
target_link_libraries(convoy PRIVATE cli)

# ./dev install puts the libraries in libexec; a plain install keeps to those that it was built against.
set_target_properties(convoy PROPERTIES INSTALL_RPATH "$ORIGIN/../libexec/convoy/lib" INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS convoy)
install(DIRECTORY cluster recipes DESTINATION share/convoy USE_SOURCE_PERMISSIONS)

if(CONVOY_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
