patchvet_layer(solve USES patchvet_edit patchvet_feedback patchvet_generator patchvet_runners patchvet_syntax)

# Joins the templates into one embedded text, each after a line ";;; NAME".
file(GLOB templates CONFIGURE_DEPENDS templates/*.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${templates})
set(bundle "${CMAKE_CURRENT_BINARY_DIR}/templates.txt")
file(WRITE "${bundle}.new" "")
foreach(template IN LISTS templates)
  get_filename_component(name "${template}" NAME_WE)
  file(READ "${template}" text)
  file(APPEND "${bundle}.new" ";;; ${name}\n${text}")
endforeach()
file(COPY_FILE "${bundle}.new" "${bundle}" ONLY_IF_DIFFERENT)
patchvet_embed(patchvet_solve PromptTemplates "${bundle}")
