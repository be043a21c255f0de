# Runs while installing: the pages and completions come from the binary, and the unit names the final prefix.
execute_process(COMMAND mktemp -d OUTPUT_VARIABLE made OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
set(prefix "${CMAKE_INSTALL_PREFIX}/")
cmake_path(ABSOLUTE_PATH prefix BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" NORMALIZE)
string(REGEX REPLACE "/$" "" prefix "${prefix}")

function(put folder)
  file(INSTALL ${ARGN} DESTINATION "${prefix}/${folder}")
  set(CMAKE_INSTALL_MANIFEST_FILES "${CMAKE_INSTALL_MANIFEST_FILES}" PARENT_SCOPE)
endfunction()

macro(put_completion shell folder name)
  execute_process(COMMAND "${stoker}" completion ${shell} OUTPUT_FILE "${made}/${name}" COMMAND_ERROR_IS_FATAL ANY)
  put(${folder} "${made}/${name}")
endmacro()

execute_process(COMMAND "${stoker}" manual --output "${made}" COMMAND_ERROR_IS_FATAL ANY)
file(GLOB pages "${made}/*.1")
put(share/man/man1 ${pages})

put_completion(bash share/bash-completion/completions stoker)
put_completion(zsh share/zsh/site-functions _stoker)
put_completion(fish share/fish/vendor_completions.d stoker.fish)

file(READ "${CMAKE_CURRENT_LIST_DIR}/../packaging/stoker.service" unit)
set(program "${prefix}/bin/stoker")
if(program MATCHES " ")
  set(program "\"${program}\"")
endif()
string(REPLACE /usr/local/bin/stoker "${program}" unit "${unit}")
file(WRITE "${made}/stoker.service" "${unit}")
put(lib/systemd/system "${made}/stoker.service")

file(REMOVE_RECURSE "${made}")
