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

# The unit tests run each fuzz target on its seeds, so that none rots between runs of `make fuzz`.
file(GLOB targets CONFIGURE_DEPENDS fuzz/*targets.cpp)
add_library(fuzz_targets STATIC ${targets})
target_include_directories(fuzz_targets PUBLIC .)
target_compile_definitions(fuzz_targets PRIVATE STOKER_TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_options(fuzz_targets PRIVATE -O0)
target_link_libraries(fuzz_targets PUBLIC stoker_core)
target_link_libraries(unit_tests PRIVATE fuzz_targets)

# fakes/libnvidia-ml.so.1, for LD_LIBRARY_PATH.
add_library(fake_nvml SHARED fakes/fake_nvml.cpp)
set_target_properties(fake_nvml PROPERTIES
  OUTPUT_NAME nvidia-ml SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/fakes)
add_dependencies(unit_tests fake_nvml)
set_source_files_properties(meter/machine_test.cpp meter/sensors_test.cpp PROPERTIES
  COMPILE_DEFINITIONS FAKE_NVML_LIBRARY="$<TARGET_FILE:fake_nvml>")

# For `stoker fabric`. Each is in a folder of its own under fakes/, so that a test chooses which are found.
add_custom_target(fake_fabric)
function(fake_library name version source)
  add_library(fake_${name} SHARED fakes/${source}.cpp)
  set_target_properties(fake_${name} PROPERTIES
    OUTPUT_NAME ${name} SOVERSION ${version} LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/fakes/${name})
  target_compile_definitions(fake_${name} PRIVATE ${ARGN})
  target_compile_options(fake_${name} PRIVATE -fno-sanitize=all)
  target_link_libraries(fake_${name} PRIVATE ${CMAKE_DL_LIBS})
  add_dependencies(fake_fabric fake_${name})
endfunction()
fake_library(cudart 12 fake_gpu_runtime)
fake_library(cuda 1 fake_gpu_runtime FAKE_DRIVER)
fake_library(amdhip64 6 fake_gpu_runtime FAKE_HIP)
fake_library(nccl 2 fake_nccl)
fake_library(rccl 1 fake_nccl)
fake_library(clock 1 fake_clock)

# For tests/torture. It comes with fake_nvml, which every suite builds.
add_library(stepped_clock SHARED fakes/stepped_clock.cpp)
set_target_properties(stepped_clock PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/fakes/clock)
target_compile_options(stepped_clock PRIVATE -fno-sanitize=all)
target_link_options(stepped_clock PRIVATE -fno-sanitize=all -Wl,--as-needed)
add_dependencies(fake_nvml stepped_clock)

if(STOKER_SANITIZE)
  add_subdirectory(sanitize)
  add_subdirectory(fuzz)
endif()
