# One instrumented build serves the suites and the fuzzers, so it needs clang. Debian 12's is too old for
# libstdc++'s ranges: tests/sanitize/build fetches conda-forge's, and it is pointed at this system's libraries.
set(CMAKE_CXX_COMPILER ${CMAKE_CURRENT_LIST_DIR}/../../build/tools/fuzz/bin/clang++)
execute_process(COMMAND c++ -print-libgcc-file-name OUTPUT_VARIABLE libgcc COMMAND_ERROR_IS_FATAL ANY)
cmake_path(GET libgcc PARENT_PATH gcc)
set(CMAKE_CXX_FLAGS_INIT "--no-default-config --sysroot=/ --gcc-install-dir=${gcc} -O0 -gline-tables-only \
-fsanitize=address,undefined -fno-sanitize=vptr,function -fno-sanitize-recover=all \
-fsanitize-address-outline-instrumentation -fsanitize-address-use-after-return=never -D_GLIBCXX_ASSERTIONS \
-Wno-deprecated-declarations")
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
