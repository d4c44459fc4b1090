# What `cmake --install` puts under a prefix. The archive and the .deb start from the same files.
# The folders are fixed, because the programs find share/tilescope from their own place.

find_program(TILESCOPE_PYTHON python3 HINTS /usr/bin REQUIRED)

set(help ${CMAKE_CURRENT_BINARY_DIR}/help)
file(GLOB generator CONFIGURE_DEPENDS command_help/*.py)
add_custom_command(
  OUTPUT ${help}/tilescope.1 ${help}/tilescope.bash ${help}/_tilescope ${help}/tilescope.fish
  COMMAND ${TILESCOPE_PYTHON} -B -m command_help $<TARGET_FILE:tilescope> ${PROJECT_VERSION} ${help}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  DEPENDS tilescope ${generator}
  COMMENT "Writing the man page and the shells' completion"
  VERBATIM)
add_custom_target(command_help ALL DEPENDS ${help}/tilescope.1)

install(TARGETS tilescope tilescope-gui DESTINATION bin)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/resources/ DESTINATION share/tilescope PATTERN __pycache__ EXCLUDE)

install(FILES tilescope.desktop DESTINATION share/applications)
install(FILES tilescope.svg DESTINATION share/icons/hicolor/scalable/apps)
install(FILES ${PROJECT_SOURCE_DIR}/resources/icons/tilescope.png DESTINATION share/icons/hicolor/128x128/apps)

install(FILES ${help}/tilescope.1 DESTINATION share/man/man1)
install(FILES tilescope-gui.1 DESTINATION share/man/man1)
install(FILES ${help}/tilescope.bash DESTINATION share/bash-completion/completions RENAME tilescope)
install(FILES ${help}/_tilescope DESTINATION share/zsh/site-functions)
install(FILES ${help}/tilescope.fish DESTINATION share/fish/vendor_completions.d)

install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION share/doc/tilescope)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION share/doc/tilescope)
