add_library(convoy_flags INTERFACE)
target_compile_options(convoy_flags INTERFACE
  $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -Wno-missing-field-initializers -fno-math-errno -fno-trapping-math -ffp-contract=fast>)
if(CONVOY_CUDA)
  target_compile_definitions(convoy_flags INTERFACE CONVOY_CUDA)
  target_compile_options(convoy_flags INTERFACE $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr>)
endif()
if(CONVOY_SANITIZE)
  target_compile_options(convoy_flags INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-fsanitize=${CONVOY_SANITIZE} -fno-sanitize-recover=all -g1 -D_GLIBCXX_ASSERTIONS>)
  target_link_options(convoy_flags INTERFACE -fsanitize=${CONVOY_SANITIZE})
endif()

# Makes a folder's sources a library named after it. It passes on what it USES, and keeps what it HIDES to itself.
# A build with CUDA takes *.cu and *_cuda.cpp; a build without takes *_absent.cpp instead.
function(convoy_layer folder)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "USES;HIDES")
  cmake_path(GET folder FILENAME name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/*.cu)
  if(CONVOY_CUDA)
    list(FILTER sources EXCLUDE REGEX "_absent\\.cpp$")
  else()
    list(FILTER sources EXCLUDE REGEX "(_cuda\\.cpp|\\.cu)$")
  endif()
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(${name} STATIC ${sources})

  # The include path is a folder with only this layer in it.
  set(view ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${view})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${view}/${name} SYMBOLIC)
  target_include_directories(${name} PUBLIC ${view})
  target_link_libraries(${name} PUBLIC convoy_flags ${layer_USES} PRIVATE ${layer_HIDES})
endfunction()
