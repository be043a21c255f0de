# Outside the checkout, since the tests also run as a user who may not be able to enter it.
string(MD5 checkout ${PROJECT_BINARY_DIR})
set(reports /tmp/stoker-sanitize-${checkout})
file(WRITE ${PROJECT_BINARY_DIR}/reports-folder ${reports})

add_library(sanitizer_options OBJECT options.cpp)
target_compile_definitions(sanitizer_options PRIVATE STOKER_REPORTS_DIR="${reports}")
target_sources(stoker PRIVATE $<TARGET_OBJECTS:sanitizer_options>)

# Shows that a report reaches that folder.
add_executable(canary canary.cpp $<TARGET_OBJECTS:sanitizer_options>)

# Python and other programs without the sanitizers' runtime load it too.
target_compile_options(fake_nvml PRIVATE -fno-sanitize=all)
