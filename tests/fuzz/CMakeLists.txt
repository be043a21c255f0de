# A project of its own, since it needs clang, and only the folders that read text. `make fuzz` builds and runs it.
cmake_minimum_required(VERSION 3.22)
project(stoker_fuzzers LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(src ${CMAKE_CURRENT_SOURCE_DIR}/../../src)
add_compile_options(-O1 -gline-tables-only -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all
  -D_GLIBCXX_ASSERTIONS -ffunction-sections -fdata-sections)
add_link_options(-fsanitize=address,undefined,fuzzer -Wl,--gc-sections)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${src}/check/*.cpp ${src}/explain/log/*.cpp)
file(GLOB flat CONFIGURE_DEPENDS ${src}/model/*.cpp ${src}/slurm/*.cpp ${src}/sched/*.cpp)
set(few base/clock base/console base/environment base/fd base/files base/flags base/fmt base/identity base/result
  base/text container/mount container/reference container/request container/settings explain/render report/cells report/facts
  report/figures report/screen report/summary report/text_table site/fabric/judgement site/fabric/marks
  site/fabric/render site/fabric/run site/fabric/table_reader)
list(TRANSFORM few REPLACE ".+" "${src}/\\0.cpp")
add_library(readers STATIC ${sources} ${flat} ${few})
target_include_directories(readers PUBLIC ${src})
target_precompile_headers(readers PRIVATE <algorithm> <chrono> <functional> <map> <memory> <set> <fmt/core.h>)

file(GLOB fuzzers CONFIGURE_DEPENDS *_fuzzer.cpp)
foreach(fuzzer IN LISTS fuzzers)
  cmake_path(GET fuzzer STEM name)
  add_executable(${name} ${fuzzer})
  target_link_libraries(${name} PRIVATE readers)
endforeach()
