# Only the service's executable links this layer.
pkg_check_modules(hiredis REQUIRED IMPORTED_TARGET hiredis)
pkg_check_modules(rdkafka REQUIRED IMPORTED_TARGET rdkafka)
find_package(OpenSSL REQUIRED COMPONENTS SSL)
patchvet_layer(queue
  USES patchvet_http patchvet_store PkgConfig::hiredis PkgConfig::rdkafka OpenSSL::SSL
  SUBFOLDERS kafka redis sqlite)
