cmake_minimum_required(VERSION 3.22)
project(stoker VERSION 0.1.0 LANGUAGES CXX)

option(STOKER_TESTS "Build the unit tests" OFF)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}
      CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
endif()

# The binary needs only libc and libm: every other library is header-only or static.
find_path(FMT_HEADERS fmt/format-inl.h REQUIRED)
find_path(EXPECTED_HEADERS tl/expected.hpp REQUIRED)
find_path(JSON_HEADERS nlohmann/json.hpp REQUIRED)
find_path(BOOST_HEADERS boost/pfr/core.hpp REQUIRED)
find_path(SQLITE_HEADERS sqlite3.h REQUIRED)
find_library(SQLITE_ARCHIVE libsqlite3.a REQUIRED)
find_path(AGG_HEADERS agg2/agg_basics.h REQUIRED)
find_library(AGG_ARCHIVE NAMES libagg_pic.a libagg.a REQUIRED)
find_path(STB_HEADERS stb/stb_truetype.h REQUIRED)
find_library(STB_ARCHIVE libstb.a REQUIRED)
find_file(PLOT_FONT DejaVuSans.ttf REQUIRED PATHS /usr/share/fonts /usr/local/share/fonts
  PATH_SUFFIXES truetype/dejavu dejavu-sans-fonts dejavu truetype TTF NO_CMAKE_FIND_ROOT_PATH)
find_package(Threads REQUIRED)

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffunction-sections -fdata-sections)
# Collecting the compiler's garbage less often saves a tenth of its time.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=800000>)
# CI's compiler is the judge. A newer one's new warnings must not stop a user's build.
if(DEFINED ENV{CI} OR (CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13))
  add_compile_options(-Werror)
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER sources EXCLUDE REGEX "/src/cli/main.cpp$")
add_library(stoker_core STATIC ${sources})
target_include_directories(stoker_core PUBLIC src)
target_include_directories(stoker_core SYSTEM PUBLIC
  ${FMT_HEADERS} ${EXPECTED_HEADERS} ${JSON_HEADERS} ${BOOST_HEADERS} ${SQLITE_HEADERS} ${AGG_HEADERS}
  ${STB_HEADERS})
target_link_libraries(stoker_core PUBLIC
  ${SQLITE_ARCHIVE} ${AGG_ARCHIVE} ${STB_ARCHIVE} Threads::Threads ${CMAKE_DL_LIBS} m)
target_precompile_headers(stoker_core PRIVATE
  <algorithm> <chrono> <functional> <map> <memory> <optional> <set> <span> <string> <unordered_map>
  <variant> <vector> <fmt/core.h> <tl/expected.hpp>)
set_source_files_properties(src/base/version.cpp PROPERTIES
  COMPILE_DEFINITIONS STOKER_VERSION="${PROJECT_VERSION}" SKIP_PRECOMPILE_HEADERS ON)
# GCC warns of AGG's templates once it has inlined them, although they are in system headers.
set_source_files_properties(src/report/canvas.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)

include(cmake/folders.cmake)
compile_by_folder(stoker_core ${sources})

include(cmake/embed.cmake)
file(GLOB data CONFIGURE_DEPENDS data/*)
foreach(file IN LISTS data PLOT_FONT)
  embed(stoker_core ${file})
endforeach()

add_executable(stoker src/cli/main.cpp)
target_link_libraries(stoker PRIVATE stoker_core)
target_link_options(stoker PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections,--as-needed)
include(cmake/start-up.cmake)
order_functions(stoker ${PROJECT_SOURCE_DIR}/cmake/first-functions.txt)
write_in_one_piece(stoker)
include(cmake/install.cmake)

if(STOKER_TESTS)
  add_subdirectory(tests)
endif()
