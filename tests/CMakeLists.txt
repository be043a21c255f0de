find_package(GTest REQUIRED)
find_library(RAPIDCHECK rapidcheck REQUIRED)

file(GLOB_RECURSE tests CONFIGURE_DEPENDS *_test.cpp)
add_executable(unit_tests ${tests})
target_include_directories(unit_tests PRIVATE .)
target_compile_definitions(unit_tests PRIVATE STOKER_TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
# Test code is compiled for every change and runs for milliseconds.
target_compile_options(unit_tests PRIVATE -O0)
target_link_libraries(unit_tests PRIVATE stoker_core GTest::gmock_main ${RAPIDCHECK})
target_precompile_headers(unit_tests PRIVATE <chrono> <fmt/core.h> <gmock/gmock.h> <tl/expected.hpp>)
