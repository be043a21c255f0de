# Two ways to keep a clean build short.
#
# Much of a file's compile time goes to headers and templates that its neighbours also use, so these folders
# are each compiled as one unit. Names private to a file must be unique in them (scripts/check-private-names).
# While working on one, take it out: cmake -DSTOKER_APART=check build
set(one_unit backend backend/slurm backend/ssh base check check/rules check/shell cli commands/mpi container engine
    explain explain/log keeper launch model report sched site slurm/answers view view/top view/web view/web/http wire)
set(STOKER_APART "" CACHE STRING "Folders of src/ to compile file by file")

# These wait for other programs, or for people, and -O1 takes a quarter less time to compile.
set(never_hot "^(backend|check|cli|commands|container|launch|site|slurm/answers)(/|$)|^view(/|$)|^explain$")

function(compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS ARGN)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR}/src)
    set(compiled ${source})
    if(folder IN_LIST one_unit AND NOT folder IN_LIST STOKER_APART)
      string(MAKE_C_IDENTIFIER ${folder} unit)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${unit})
      set(compiled ${PROJECT_BINARY_DIR}/CMakeFiles/${target}.dir/Unity/unity_${unit}_cxx.cxx)
    endif()
    if(folder MATCHES ${never_hot})
      set_source_files_properties(${compiled} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
    endif()
  endforeach()
endfunction()
