# Only the headers: curl.h loads the library when it is first needed.
pkg_check_modules(curl REQUIRED libcurl)
patchvet_layer(http USES patchvet_base ${CMAKE_DL_LIBS})
target_include_directories(patchvet_http SYSTEM PRIVATE ${curl_INCLUDE_DIRS})
