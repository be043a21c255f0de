# Most of a short command's time, and of a keeper's, goes to page faults on the binary.
include(CheckLinkerFlag)

# With the functions that they run side by side, there are a third as many on its code. bench/order-functions
# writes the list.
function(order_functions target list)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${list})
  file(STRINGS ${list} names REGEX "^[^#]")
  list(TRANSFORM names REPLACE ".+" "*(.text.\\0 .text.startup.\\0 .text.unlikely.\\0)")
  list(JOIN names "\n" sections)
  set(script ${PROJECT_BINARY_DIR}/order.ld)
  file(CONFIGURE OUTPUT ${script} CONTENT "SECTIONS { .text.first : { ${sections} } } INSERT BEFORE .text;\n")
  # Not every linker reads such a script.
  check_linker_flag(CXX "LINKER:-T,${script}" LINKER_INSERTS_SECTIONS)
  if(LINKER_INSERTS_SECTIONS)
    target_link_options(${target} PRIVATE "LINKER:-T,${script}")
    set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${script})
  endif()
endfunction()

# The linker writes in scraps, which the page cache keeps as single pages. A copy, like an installed binary, is
# kept in larger pieces, and starts 0.2 ms sooner.
function(write_in_one_piece target)
  set(file $<TARGET_FILE:${target}>)
  add_custom_command(TARGET ${target} POST_BUILD COMMAND cp ${file} ${file}.copy COMMAND mv ${file}.copy ${file})
endfunction()
