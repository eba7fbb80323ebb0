find_package(GTest REQUIRED)

add_executable(demo_corpus ../tools/demo_corpus.cpp)
target_link_libraries(demo_corpus PRIVATE base)

# One program for each folder, which mirrors a layer. tests/program has the end-to-end tests, in Python.
foreach(layer base text metrics sharding checkpoints ops models search train)
  file(GLOB sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  add_executable(${layer}_test ${sources})
  target_include_directories(${layer}_test PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${layer}_test PRIVATE ${layer} GTest::gmock GTest::gtest_main)
  target_compile_options(${layer}_test PRIVATE -O0)  # quicker to compile; the layers under test are optimised
  add_test(NAME ${layer} COMMAND ${layer}_test --gtest_brief=1)
endforeach()

# On a CPU with AVX-512, the products for narrower registers would go untested.
add_test(NAME ops_avx2 COMMAND ops_test --gtest_brief=1 --gtest_filter=*Product*)
set_tests_properties(ops_avx2 PROPERTIES ENVIRONMENT ONEDNN_MAX_CPU_ISA=AVX2)

# The software GPU has the runtime interface of CUDA 13.
if(CONVOY_CUDA AND CUDAToolkit_VERSION VERSION_GREATER_EQUAL 13)
  add_subdirectory(simulation)
endif()
