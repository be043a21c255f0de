# Part of the sanitize preset's build. `make fuzz` builds and runs these.
target_compile_options(stoker_core PRIVATE -fsanitize=fuzzer-no-link -fno-sanitize-coverage=stack-depth,indirect-calls)

add_executable(fuzzer fuzzer.cpp)
target_link_libraries(fuzzer PRIVATE fuzz_targets)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
