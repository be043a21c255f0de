# Two ways to keep a clean build short.
#
# Much of a file's compile time goes to headers and templates that its neighbours also use, so these folders
# are each compiled as one unit. Names private to a file must be unique in them (scripts/check-private-names).
# While working on one, take it out: cmake -DSTOKER_APART=check build
set(one_unit backend backend/slurm backend/ssh base check check/rules check/shell cli commands commands/mpi container
    engine explain explain/log keeper launch meter model report sched site site/azure site/fabric site/setup slurm
    slurm/answers view view/top view/web view/web/http wire)
# These have flags of their own.
set(alone base/version.cpp report/canvas.cpp)
set(STOKER_APART "" CACHE STRING "Folders of src/ to compile file by file")

# These wait for other programs, or for people, and -O1 takes a quarter less time to compile.
set(never_hot "^(backend|check|cli|commands|container|launch|site|slurm/answers)(/|$)|^view(/|$)|^explain$")

# CMake's own unity build names its sources by absolute paths, so that ccache would serve no second checkout.
function(compile_by_folder target)
  foreach(source IN LISTS ARGN)
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR}/src OUTPUT_VARIABLE name)
    cmake_path(GET name PARENT_PATH folder)
    if(folder IN_LIST one_unit AND NOT folder IN_LIST STOKER_APART AND NOT name IN_LIST alone)
      string(MAKE_C_IDENTIFIER ${folder} unit)
      string(APPEND includes_of_${unit} "#include \"${name}\"\n")
      list(APPEND units ${unit})
      set_source_files_properties(${source} PROPERTIES HEADER_FILE_ONLY ON)
      set(source ${PROJECT_BINARY_DIR}/units/${unit}.cpp)
    endif()
    if(folder MATCHES ${never_hot})
      set_source_files_properties(${source} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
    endif()
  endforeach()
  list(REMOVE_DUPLICATES units)
  foreach(unit IN LISTS units)
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/units/${unit}.cpp CONTENT "${includes_of_${unit}}")
    target_sources(${target} PRIVATE ${PROJECT_BINARY_DIR}/units/${unit}.cpp)
  endforeach()
endfunction()
