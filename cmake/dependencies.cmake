# PyTorch's wheel exports a std::filesystem::remove_all that crashes (pytorch/pytorch#133437), so libstdc++ comes first.
add_link_options("LINKER:--push-state,--no-as-needed,-lstdc++,--pop-state")

find_package(Torch REQUIRED)
find_package(MPI REQUIRED COMPONENTS C)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(HighFive REQUIRED)
find_package(spdlog REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(indicators REQUIRED)
find_package(LibArchive REQUIRED)
find_package(LibXml2 REQUIRED)
find_package(ZLIB REQUIRED)
find_package(Iconv REQUIRED)
find_package(ICU REQUIRED COMPONENTS uc)
find_package(PkgConfig REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

# glibc has iconv, but where GNU's own is installed beside another library, its header is the one that gets included.
find_library(GNU_ICONV_LIBRARY iconv)
if(GNU_ICONV_LIBRARY)
  target_link_libraries(Iconv::Iconv INTERFACE ${GNU_ICONV_LIBRARY})
endif()

# For libraries whose own CMake files are missing or ask for more than we use.
function(find_plain_library target header)
  find_path(${target}_INCLUDE ${header} REQUIRED)
  add_library(${target} INTERFACE IMPORTED)
  target_include_directories(${target} INTERFACE ${${target}_INCLUDE})
  foreach(name IN LISTS ARGN)
    # PyTorch's wheel ships libnccl.so.2 without the unversioned link.
    find_library(${name}_LIBRARY NAMES ${name} lib${name}.so.2 REQUIRED)
    target_link_libraries(${target} INTERFACE ${${name}_LIBRARY})
  endforeach()
endfunction()

find_plain_library(sentencepiece_libraries sentencepiece_trainer.h sentencepiece_train sentencepiece)
find_plain_library(onednn dnnl.h dnnl)

# The build has CUDA exactly if LibTorch does.
if(TARGET torch_cuda)
  set(CONVOY_CUDA ON)
  find_package(CUDAToolkit REQUIRED)
  set(architectures "80-real;90")
  if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)  # the first that knows Blackwell
    set(architectures "80-real;90-real;100-real;120")
  endif()
  set(CONVOY_CUDA_ARCHITECTURES "${architectures}" CACHE STRING "GPUs to build kernels for; 80 is the oldest")
  # LibTorch adds flags for every GPU that it was built for, and our kernels need sm_80.
  string(REGEX REPLACE "-gencode[ =]+[^ ]+" "" CMAKE_CUDA_FLAGS "${CMAKE_CUDA_FLAGS}")
  set(CMAKE_CUDA_ARCHITECTURES ${CONVOY_CUDA_ARCHITECTURES})
  set(CMAKE_CUDA_STANDARD 20)
  enable_language(CUDA)
  find_plain_library(nccl_library nccl.h nccl)
  set(NCCL_TARGETS nccl_library CUDA::cudart)
  set(CUBLAS_TARGETS CUDA::cublasLt CUDA::cudart)
endif()
