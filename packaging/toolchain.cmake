# conda-forge's compiler, and no headers or libraries but its own and those that packaging/ sets out.
set(toolchain ${CMAKE_CURRENT_LIST_DIR}/../build-dist/toolchain)
cmake_path(NORMAL_PATH toolchain)
cmake_path(GET toolchain PARENT_PATH work)
cmake_path(GET work PARENT_PATH checkout)
cmake_host_system_information(RESULT processor QUERY OS_PLATFORM)

set(CMAKE_CXX_COMPILER ${toolchain}/bin/${processor}-conda-linux-gnu-g++)
set(CMAKE_FIND_ROOT_PATH ${work}/libraries)
set(CMAKE_PREFIX_PATH /)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)

# The usual build is the judge of warnings. An assert must name its file without the path to the checkout.
set(CMAKE_CXX_FLAGS "-w \"-ffile-prefix-map=${checkout}/=\"")
# conda-forge's own specs add an RPATH to the toolchain.
set(CMAKE_EXE_LINKER_FLAGS "\"-specs=${work}/builtin.specs\"")
# Since glibc 2.34 these are part of libc, so the usual build never asks for them.
set(CMAKE_CXX_STANDARD_LIBRARIES "-lrt -lutil")
