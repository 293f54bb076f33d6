cmake_minimum_required(VERSION 3.18...3.31)
project(pixgraph LANGUAGES NONE)

# With no compiler, the package runs on its portable kernels. Only the program's absence counts:
# check_language would take a compiler that fails for none. If the user has not set CXX, it names
# whatever built Python, so the usual names are tried too.
if(NOT CMAKE_CXX_COMPILER)
  get_filename_component(compiler "$ENV{CXX}" PROGRAM PROGRAM_ARGS flags)
  if(NOT compiler AND NOT IS_ABSOLUTE "$ENV{CXX}")
    find_program(usual_compiler NAMES c++ g++ clang++ NO_CMAKE_SYSTEM_PATH)
    set(compiler "${usual_compiler}")
    set(ENV{CXX} "${compiler}")
  endif()
  if(NOT compiler)
    message(WARNING "There is no C++ compiler, so pixgraph will run on its slower portable kernels.")
    return()
  endif()
endif()
enable_language(CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)
find_package(Threads REQUIRED)

add_library(options INTERFACE)
target_include_directories(options INTERFACE native)
# No fused multiply-add: results are the same bits on every target, and are TensorFlow's.
target_compile_options(options INTERFACE -ffp-contract=off -fno-math-errno -Wall -Wextra)
# Inner loops join conditions with & and | on purpose, to be free of branches.
target_compile_options(options INTERFACE $<$<CXX_COMPILER_ID:Clang,AppleClang>:-Wno-bitwise-instead-of-logical>)

option(PIXGRAPH_SANITIZED "Build with ASan and UBSan, whose reports end the process" OFF)
if(PIXGRAPH_SANITIZED)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  target_compile_options(options INTERFACE -O1 -g1 ${sanitizers})
  target_compile_definitions(options INTERFACE PIXGRAPH_SANITIZED _GLIBCXX_ASSERTIONS)
  target_link_options(options INTERFACE ${sanitizers})
  # Watching the scope of each inlined vector would double the time to compile the kernels.
  set(kernel_options -fno-sanitize-address-use-after-scope)
endif()

file(GLOB shared_sources CONFIGURE_DEPENDS native/*.cpp native/stages/*.cpp
     native/algorithms/*.cpp native/bindings/*.cpp)
nanobind_add_module(_native NOMINSIZE NB_SUPPRESS_WARNINGS ${shared_sources})
target_link_libraries(_native PRIVATE options Threads::Threads)
# Most of the time to compile a file goes into reading the same headers again.
target_precompile_headers(_native PRIVATE <algorithm> <cmath> <functional> <memory> <span> <stdexcept>
                          <vector>)

# The row kernels are compiled once for each instruction set, in a namespace of that name.
file(GLOB kernel_sources CONFIGURE_DEPENDS native/kernels/*.cpp)
function(add_kernels target)
  add_library(${target} OBJECT ${kernel_sources})
  target_compile_definitions(${target} PRIVATE PIXGRAPH_TARGET=${target})
  target_compile_options(${target} PRIVATE -fno-exceptions -fno-trapping-math ${kernel_options} ${ARGN})
  target_precompile_headers(${target} PRIVATE native/kernels/simd.h)
  target_link_libraries(${target} PRIVATE options)
  target_link_libraries(_native PRIVATE ${target})
endfunction()

add_kernels(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64|AMD64)$")
  add_kernels(x86_64_v3 -march=x86-64-v3)
  if(NOT PIXGRAPH_SANITIZED)
    add_kernels(x86_64_v4 -march=x86-64-v4 -mprefer-vector-width=256)
  endif()
  target_compile_definitions(_native PRIVATE PIXGRAPH_X86_TARGETS)
endif()

install(TARGETS _native LIBRARY DESTINATION pixgraph)
