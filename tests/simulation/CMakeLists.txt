# The software GPU. Programs that are linked with it go to simulation/bin, which ./dev simulate puts first on PATH.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/simulation/bin)
set(CMAKE_UNITY_BUILD OFF)

# The CUDA kernels, rewritten for the C++ compiler.
set(kernels ${PROJECT_SOURCE_DIR}/src/kernels/cuda)
set(view ${CMAKE_CURRENT_BINARY_DIR}/rewritten)
set(script ${CMAKE_CURRENT_SOURCE_DIR}/kernels/to_host.sed)
file(MAKE_DIRECTORY ${view}/kernels/cuda)
file(GLOB names CONFIGURE_DEPENDS RELATIVE ${kernels} ${kernels}/*.cu ${kernels}/*.cuh)
foreach(name IN LISTS names)
  string(REGEX REPLACE "\\.cu$" ".cc" file ${view}/kernels/cuda/${name})
  add_custom_command(OUTPUT ${file} COMMAND sed -Ez -f ${script} ${kernels}/${name} > ${file}
                     DEPENDS ${script} ${kernels}/${name})
  list(APPEND rewritten ${file})
endforeach()
add_custom_target(rewritten_kernels DEPENDS ${rewritten})

# Warnings about the kernels are nvcc's to give.
function(add_emulated_kernels name)
  add_library(${name} OBJECT ${rewritten})
  add_dependencies(${name} rewritten_kernels)
  target_include_directories(${name} BEFORE PRIVATE ${view} ..)
  target_compile_options(${name} PRIVATE "SHELL:-include simulation/kernels/intrinsics.h" -w -fno-strict-aliasing ${ARGN})
  target_link_libraries(${name} PRIVATE kernels CUDA::cudart)
endfunction()
add_emulated_kernels(emulated_kernels -O2)
# A stack that threads switch away from cannot be watched.
set(sanitizers -fsanitize=address,alignment,bounds,signed-integer-overflow -fno-sanitize-recover=all)
add_emulated_kernels(sanitized_kernels -O1 ${sanitizers} --param=asan-stack=0)
target_link_options(sanitized_kernels INTERFACE ${sanitizers})

# LibTorch opens these two by name, and so finds them already loaded.
foreach(name cuda nvidia-ml)
  add_library(simulated_${name} SHARED driver.c)
  set_target_properties(simulated_${name} PROPERTIES OUTPUT_NAME ${name} SOVERSION 1)
  target_link_libraries(simulated_${name} PRIVATE ${CMAKE_DL_LIBS})
endforeach()

file(GLOB sources CONFIGURE_DEPENDS runtime/*.cpp kernels/*.cpp)
add_library(software_gpu OBJECT ${sources})
target_include_directories(software_gpu PRIVATE ..)
target_link_libraries(software_gpu PRIVATE launch torch ${NCCL_TARGETS} ${CUBLAS_TARGETS})

# A program's own objects come before any library, so they replace the real kernels and the real runtime.
function(add_simulated_program name kernels)
  cmake_parse_arguments(PARSE_ARGV 2 program "" "" "SOURCES;USES")
  add_executable(simulated_${name} ${program_SOURCES})
  set_target_properties(simulated_${name} PROPERTIES OUTPUT_NAME ${name} ENABLE_EXPORTS ON)
  target_include_directories(simulated_${name} PRIVATE ..)
  target_link_libraries(simulated_${name} PRIVATE software_gpu ${kernels} -Wl,--no-as-needed simulated_cuda
                        simulated_nvidia-ml ${program_USES})
endfunction()

add_simulated_program(convoy emulated_kernels SOURCES ${PROJECT_SOURCE_DIR}/src/cli/main.cpp USES cli)
add_simulated_program(search_test emulated_kernels SOURCES $<TARGET_OBJECTS:search_test> USES search GTest::gtest_main)
add_simulated_program(runtime_test emulated_kernels SOURCES runtime_test.cpp USES search CUDA::cudart GTest::gtest_main)
add_simulated_program(kernels_test sanitized_kernels SOURCES kernels_test.cpp USES search GTest::gtest_main)

function(add_simulated_test name program filter)
  add_test(NAME simulated_${name} COMMAND simulated_${program} --gtest_brief=1 --gtest_filter=${filter})
  set_property(TEST simulated_${name} PROPERTY ENVIRONMENT ASAN_OPTIONS=protect_shadow_gap=0:detect_leaks=0 ${ARGN})
endfunction()

add_simulated_test(runtime runtime_test *)
add_simulated_test(search search_test *OnTheGpu*)
# Without LibTorch's cache each tensor is an allocation of its own, whose bounds the sanitizer knows. Graphs need it.
add_simulated_test(kernels kernels_test -*Searches* PYTORCH_NO_CUDA_MEMORY_CACHING=1)
add_simulated_test(kernels_in_graphs kernels_test *Searches*)
add_simulated_test(kernels_on_l4 kernels_test *SharedMemory* PYTORCH_NO_CUDA_MEMORY_CACHING=1 CONVOY_SIMULATE_GPU=l4)
