# What `cmake --install` puts in place, which is also what the tarball and the .deb hold.
# Nothing has a name of Slurm's, so a real Slurm's programs, pages and completions stay as they are.
install(TARGETS stoker)
install(FILES README.md LICENSE DESTINATION share/doc/stoker)
install(DIRECTORY docs examples DESTINATION share/doc/stoker PATTERN __pycache__ EXCLUDE PATTERN *.out EXCLUDE)
install(CODE "set(stoker \"$<TARGET_FILE:stoker>\")")
install(SCRIPT cmake/install_generated.cmake)
