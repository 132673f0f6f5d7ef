cmake_minimum_required(VERSION 3.22)
project(layers LANGUAGES CXX)

find_package(patchvet REQUIRED COMPONENTS cxx)

# Each program links one layer.
add_executable(confine confine.cc)
target_link_libraries(confine PRIVATE patchvet::sandbox)
add_executable(gate gate.cc)
target_link_libraries(gate PRIVATE patchvet::gates)
add_executable(generate generate.cc)
target_link_libraries(generate PRIVATE patchvet::generator)
add_executable(route route.cc)
target_link_libraries(route PRIVATE patchvet::feedback)
add_executable(measure measure.cc)
target_link_libraries(measure PRIVATE patchvet::metrics)
